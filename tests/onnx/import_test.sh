#!/bin/bash
# `netc import` on small models, which are written here in protobuf's text form.
. "$(dirname "$0")/../commands/harness.sh"

# model FILE OPSET: the graph's parts come on standard input.
model() {
  echo "ir_version: 8 opset_import { version: $2 } graph { $(cat) }" |
    protoc-c --encode=onnx.ModelProto -I/usr/include/onnx onnx.proto >"$1"
}

# input NAME SIZE...
input() {
  printf 'input { name: "%s" type { tensor_type { elem_type: 1 shape {' "$1"
  for size in "${@:2}"; do
    case $size in [0-9]*) printf ' dim { dim_value: %s }' "$size" ;; *) printf ' dim { dim_param: "%s" }' "$size" ;; esac
  done
  echo ' } } } }'
}

output() { echo "output { name: \"$1\" }"; }

# floats NAME SIZES VALUES, and likewise ints.
floats() { echo "initializer { name: \"$1\" dims: [$2] data_type: 1 float_data: [$3] }"; }
ints() { echo "initializer { name: \"$1\" dims: [$2] data_type: 7 int64_data: [$3] }"; }

# node OPERATOR 'INPUT...' OUTPUT [ATTRIBUTES]
node() {
  echo "node { op_type: \"$1\" $(printf 'input: "%s" ' $2) output: \"$3\" ${4:-} }"
}

int_is() { echo "attribute { name: \"$1\" type: INT i: $2 }"; }
ints_are() { echo "attribute { name: \"$1\" type: INTS ints: [$2] }"; }
text_is() { echo "attribute { name: \"$1\" type: STRING s: \"$2\" }"; }

classifier() {
  model m.onnx 13 <<X
$(input input 1 2) $(output y) $(floats onnx::MatMul_7 2,2 1,2,3,4) $(floats head.fc.bias 2 10,20) $(ints s 3 1,2,1)
$(node MatMul 'input onnx::MatMul_7' p) $(node Add 'head.fc.bias p' q) $(node Reshape 'q s' r) $(node Flatten r y)
X
}

test_a_model_of_one_row_predicts_many_and_can_be_fine_tuned() {
  classifier
  expect_status 0 netc import m.onnx -o out
  expect_text out/model.net 'output y = dense(input_, 2, name="head.fc")'
  sed -i 's/^}/  loss mse(y, 0)\n  optimizer sgd(lr=0.1)\n}/' out/model.net
  netc build out/model.net --target cpu -D batch=2 -o m
  printf '1,0\n0,1\n1,1\n' >x.csv
  ./m predict input_=x.csv --weights out/model.safetensors | tr -cs '0-9' ' ' >numbers
  grep -Eq '11 22 .*13 24 .*14 26' numbers
  ./m train input_=x.csv --weights out/model.safetensors --steps 200 --save tuned.safetensors
  ./m eval input_=x.csv --weights tuned.safetensors --json | grep -Eq '"loss": *(0\.|[0-9.]*e-)'
}

test_symbolic_sizes_become_constants_and_shape_arithmetic_goes() {
  model m.onnx 13 <<X
$(input x N length 6) $(output y) $(ints zero 1 0) $(ints two 1 2) $(ints rest 2 -1,3)
$(node Shape x s) $(node Slice 's zero two' lead) $(node Concat 'lead rest' dims "$(int_is axis 0)")
$(node Reshape 'x dims' y)
X
  netc import m.onnx -o out -D length=7
  expect_text out/model.net 'const length = 7'
  expect_text out/model.net 'output y = reshape(x, [batch, length, 2, 3])'
  expect_status 1 netc import m.onnx -o out -D width=7
  expect_text stderr 'no symbolic size `width`'
}

test_a_first_axis_whose_rows_mix_is_not_the_batch() {
  echo "$(input x time 3) $(output y) $(node Softmax x y "$(int_is axis 0)")" | model m.onnx 13
  netc import m.onnx -o out
  expect_text out/model.net 'input x: float[time, 3]'
}

test_spelled_out_operations_are_recognised() {
  model m.onnx 13 <<X
$(input x 2 2) $(output y) $(floats root '' 1.4142135) $(floats one '' 1) $(floats half '' 0.5) $(floats two '' 2)
$(floats eps '' 1e-6) $(floats norm.weight 2 1,2) $(floats norm.bias 2 3,4)
$(node Softplus x a) $(node Tanh a b) $(node Mul 'x b' mish) $(node Sigmoid mish c) $(node Mul 'mish c' silu)
$(node Div 'silu root' d) $(node Erf d e) $(node Add 'e one' f) $(node Mul 'silu f' g) $(node Mul 'g half' gelu)
$(node ReduceMean gelu h "$(ints_are axes -1)") $(node Sub 'gelu h' i) $(node Pow 'i two' j)
$(node ReduceMean j k "$(ints_are axes -1)") $(node Add 'k eps' l) $(node Sqrt l m) $(node Div 'i m' n)
$(node Mul 'n norm.weight' o) $(node Add 'o norm.bias' y)
X
  netc import m.onnx -o out
  expect_text out/model.net 'output y = mish(x) |> silu |> gelu |> layernorm(eps=1e-06, name="norm")'
}

test_time_first_recurrence_loses_its_transposes() {
  model m.onnx 14 <<X
$(input x batch 5 1) $(output y) $(floats onnx::RNN_1 2,1,1 1,2) $(floats onnx::RNN_2 2,1,1 3,4) $(ints s 3 0,0,-1)
$(node Transpose x a "$(ints_are perm 1,0,2)") $(node RNN 'a onnx::RNN_1 onnx::RNN_2' b "$(text_is direction bidirectional)")
$(node Transpose b c "$(ints_are perm 0,2,1,3)") $(node Reshape 'c s' d) $(node Transpose d y "$(ints_are perm 1,0,2)")
X
  netc import m.onnx -o out
  expect_text out/model.net 'output y = rnn(x, 1, bidirectional=true, name="rnn")'
}

test_a_recurrent_stack_is_one_layer() {
  model m.onnx 14 <<X
$(input x 5 2 1) $(output y) $(floats onnx::RNN_1 1,1,1 1) $(floats onnx::RNN_2 1,1,1 3) $(ints one 1 1)
$(node RNN 'x onnx::RNN_1 onnx::RNN_2' a) $(node Squeeze 'a one' b) $(node RNN 'b onnx::RNN_2 onnx::RNN_1' y)
X
  netc import m.onnx -o out
  expect_text out/model.net 'rnn(1, layers=2, name="rnn")'
  grep -qa rnn.weight_hh_l1 out/model.safetensors
}

test_every_fault_is_listed_and_nothing_is_written() {
  model m.onnx 13 <<X
$(input x 2 2) $(output y) $(ints p 4 1,1,1,1)
$(node Det x a) $(node Det a b) $(node Einsum b c) $(node Relu c d "$(int_is unheard_of 1)")
$(node Pad 'd p' e "$(text_is mode wrap)") $(node Reshape 'x x' y)
X
  expect_status 1 netc import m.onnx -o out
  expect_text stderr "Det: the operator is not supported (node 'a' and 1 more)"
  expect_text stderr 'Einsum: the operator is not supported'
  expect_text stderr 'Relu: attribute `unheard_of` is not supported'
  expect_text stderr 'Pad: attribute `mode=wrap` is not supported'
  expect_text stderr 'Reshape: input `shape` is computed at run time'
  [ ! -e out ]
}

test_truncated_files_and_newer_opsets_are_refused() {
  classifier
  for bytes in 0 1 7 50 $(($(wc -c <m.onnx) - 1)); do
    head -c "$bytes" m.onnx >cut.onnx
    expect_status 1 netc import cut.onnx -o out
    expect_text stderr cut.onnx
  done
  echo "$(input x 2) $(output y) $(node Relu x y)" | model m.onnx 22
  expect_status 1 netc import m.onnx -o out
  expect_text stderr 'opset 22'
}

with_external_data() {
  model folder/m.onnx 13 <<X
$(input x 2) $(output y) $(node Mul 'x gain' y)
initializer { name: "gain" dims: 2 data_type: 1 data_location: EXTERNAL
  external_data { key: "location" value: "$1" } external_data { key: "offset" value: "$2" } }
X
}

test_external_data_comes_only_from_the_models_folder() {
  mkdir folder
  printf 'skipABCDEFGH' | tee outside >folder/inside
  ln -s ../outside folder/link
  with_external_data inside 4
  netc import folder/m.onnx -o out
  [ "$(tail -c 8 out/model.safetensors)" = ABCDEFGH ]
  with_external_data inside 5
  expect_status 1 netc import folder/m.onnx -o out
  expect_text stderr 'runs past the end'
  for location in ../outside link "$PWD/outside"; do
    with_external_data "$location" 4
    expect_status 1 netc import folder/m.onnx -o out
    expect_text stderr "outside the model's folder"
  done
}

test_names_stay_names() {
  model m.onnx 13 <<X
$(input 'a\"\n}' 2) $(output loss) $(floats 'w\" #\n' 2 1,2) $(echo 'node { op_type: "Mul" input: ["a\"\n}", "w\" #\n"] output: "loss" }')
X
  netc import m.onnx -o out
  expect_text out/model.net 'output loss_ = a_ * w_'
  netc check out/model.net --target cpu --weights out/model.safetensors
}

test_importing_again_keeps_an_edited_net() {
  classifier
  netc import m.onnx -o again >/dev/null
  netc import m.onnx -o again >/dev/null
  [ ! -e again/model.net.1 ] || fail "an unchanged net was kept"
  echo '# mine' >>again/model.net
  netc import m.onnx -o again >/dev/null
  grep -q '# mine' again/model.net.1 || fail "the edit is lost"
}

run_tests "$@"
