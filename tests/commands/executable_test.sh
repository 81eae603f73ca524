#!/bin/bash
# The commands of a built executable: data, checkpoints, and what it prints.
. "$(dirname "$0")/harness.sh"
export OMP_NUM_THREADS=1

# built NAME: builds tests/commands/nets/NAME.net once, and links it here.
built() {
  [ -e "$common/$1.exe" ] || netc build "$root/tests/commands/nets/$1.net" --target cpu -o "$common/$1.exe" >/dev/null
  ln -s "$common/$1.exe" "$1"
}

# Three clusters of 14 rows, in no batch's multiple.
pets() {
  built pets
  awk 'BEGIN { print "height,weight,kind"; split("dog cat emu", kinds)
    for (i = 0; i < 42; i++) printf "%.2f,%.2f,%s\n", (i % 3 == 1) + i / 200, (i % 3 == 2) - i / 300, kinds[i % 3 + 1] }' >pets.csv
  data=(x=pets.csv:0-1 y=pets.csv:kind)
  validation=(--val x=pets.csv:0-1 --val y=pets.csv:kind)
}

wait_for() {
  for _ in $(seq 1000); do [ -s "$1" ] && return || sleep 0.01; done
  fail "$1 never came"
}

test_trains_and_predicts_from_a_table() {
  pets
  expect_status 0 ./pets train "${data[@]}" --epochs 40 --save w
  expect_text stdout "3 classes of y: cat, dog, emu"
  expect_text stdout "epoch 40/40"
  expect_status 0 ./pets eval "${data[@]}" --weights w --json
  expect_text stdout '"accuracy": 1}'
  expect_status 0 ./pets predict pets.csv:0-1 --weights w
  diff <(sed 's/.*-> //; s/ .*//' stdout) <(tail -n +2 pets.csv | cut -d, -f3)
  grep -v ',cat$' pets.csv >fewer.csv
  expect_status 0 ./pets eval x=fewer.csv:0-1 y=fewer.csv:kind --weights w
  expect_text stdout "accuracy 1"
  printf 'c\033at\r\nhound\r\nbird\r\n' >names.txt
  expect_status 0 ./pets predict pets.csv:0-1 --weights w --classes names.txt --top 2
  expect_text stdout "0  logits: hound ("
  expect_text stdout '1  logits: c\x1bat ('
}

test_given_classes_and_a_table_of_predictions() {
  pets
  sed -i 's/dog/=1+1/; s/cat/"a ""cat"", say"/' pets.csv
  printf 'emu\n=1+1\na "cat", say\n' >names.txt
  expect_status 0 ./pets train "${data[@]}" --classes names.txt --epochs 40 --save w
  expect_text stdout "3 classes of y: emu, =1+1,"
  ./pets predict pets.csv:0-1 --weights w -o out.csv
  [ "$(head -n 1 out.csv)" = row,logits.0,logits.1,logits.2,logits.name ]
  [ "$(wc -l <out.csv)" = 43 ]
  diff <(sed -n 2,4p out.csv | cut -d, -f5-) <(printf '%s\n' "\"'=1+1\"" '"a ""cat"", say"' '"emu"')
  expect_status 2 ./pets predict pets.csv:0-1 --weights w -o out.npy
}

test_trains_and_predicts_from_a_folder() {
  built photos
  mkdir -p "my pictures"/{colour,grey}
  cp "$root"/tests/data/image/{plain.JPG,palette.png,exif-6.jpg} "my pictures/colour"
  cp "$root"/tests/data/image/grey* "my pictures/grey"
  echo >"my pictures/Thumbs.db"
  expect_status 0 ./photos train "my pictures" --epochs 30 --save w
  expect_text stderr "left out my pictures/Thumbs.db"
  expect_status 0 ./photos predict "$root"/tests/data/image/{rgb,grey}.png --weights w
  diff <(sed 's/.*-> //; s/ .*//' stdout) <(printf 'colour\ngrey\n')
  head -c 150 "my pictures/grey/grey.jpg" >"my pictures/grey/cut.jpg"
  expect_status 1 ./photos train "my pictures" --epochs 2 --save other
  expect_text stderr "grey/cut.jpg"
}

test_wrong_calls() {
  pets
  expect_status 2 ./pets
  expect_status 2 ./pets train "${data[@]}"
  expect_status 2 ./pets train "${data[@]}" --save w --epochs 1.5
  expect_status 2 ./pets train "${data[@]}" --save w --json
  expect_status 2 ./pets train --save w
  expect_status 2 ./pets train "${data[@]}" --val "${data[@]}" --save w
  expect_text stderr "write --val before y=pets.csv:kind too"
  expect_status 2 ./pets predict "${data[@]}"
  expect_text stderr "--weights"
  expect_status 1 ./pets train x=pets.csv:0-1 z=pets.csv:2 --save w
  expect_text stderr "no input 'z'; it has x, y"
  head -n 20 pets.csv >short.csv
  expect_status 1 ./pets train x=pets.csv:0-1 y=short.csv:2 --save w
  expect_text stderr "'x' has 42 in pets.csv, and 'y' has 19 in short.csv"
  expect_status 1 ./pets train "${data[@]}" --save nowhere/w --epochs 1000000
  expect_status 1 ./pets train "${data[@]}" --save w --log ./pets.csv
  expect_text stderr "which this command reads"
  expect_status 1 ./pets train "${data[@]}" --save w --plot ./w
  [ -z "$(find . -name 'w*')" ]
}

test_help_describes_the_net() {
  built pets
  expect_status 0 ./pets --help
  expect_text stdout "x: float[rows, 2]"
  expect_text stdout "y: int[rows]  (predict does not need it)"
  expect_status 0 ./pets train --help
  expect_text stdout "--resume FILE"
}

test_log_plot_and_best() {
  pets
  ./pets train "${data[@]}" "${validation[@]}" --epochs 6 --save w --best best --log log.csv --plot curves.svg
  [ "$(head -n 1 log.csv)" = step,epoch,loss,accuracy,val_loss,val_accuracy ]
  [ "$(wc -l <log.csv)" = 7 ]
  [ "$(grep -c '<polyline' curves.svg)" = 4 ]
  expect_status 0 ./pets eval "${data[@]}" --weights best
  expect_text stdout "loss $(tail -n +2 log.csv | cut -d, -f5 | sort -g | head -n 1)"
  ./pets train "${data[@]}" "${validation[@]}" --epochs 6 --save w --best worst --maximize loss
  expect_status 0 ./pets eval "${data[@]}" --weights worst
  expect_text stdout "loss $(tail -n +2 log.csv | cut -d, -f5 | sort -g | tail -n 1)"
}

test_fine_tuning() {
  pets
  built photos
  ./pets train "${data[@]}" --epochs 40 --save w
  ./pets train "${data[@]}" --steps 1 --weights w --save same
  ./pets eval "${data[@]}" --weights same | grep -qx 'accuracy 1'
  ./pets train "${data[@]}" --steps 1 --weights w --fresh logits --save fresh
  ./pets eval "${data[@]}" --weights fresh | grep -q 'accuracy 0'
  expect_status 1 ./pets train "${data[@]}" --weights w --fresh logit --save fresh
  expect_status 1 ./photos predict "$root/tests/data/image/rgb.png" --weights w
  expect_text stderr "the weight 'logits.weight' is [3, 16], but the net's is [2, 48]"
}

# The net has dropout, batchnorm, Adam and a schedule, so every part of a checkpoint matters.
test_a_broken_run_ends_as_an_unbroken_one() {
  pets
  local run=(./pets train "${data[@]}" "${validation[@]}" --seed 5 --epochs 4000) resume=() signal
  "${run[@]}" --save whole --log whole.csv --best whole.best >/dev/null
  for signal in TERM KILL INT KILL KILL; do
    rm -f w
    "${run[@]}" --save w --log w.csv --best w.best --save-every 0 "${resume[@]}" >/dev/null 2>stderr &
    wait_for w
    kill -s $signal $!
    wait $! || [ $? = 1 -o $signal = KILL ]
    [ $signal = KILL ] || expect_text stderr "--resume w"
    resume=(--resume w)
  done
  expect_status 0 "${run[@]}" --save w --log w.csv --best w.best --resume w
  expect_text stdout "resuming after step"
  cmp w whole
  cmp w.csv whole.csv
  cmp w.best whole.best
}

test_resuming_refuses_what_does_not_fit() {
  pets
  ./pets train "${data[@]}" --epochs 2 --save w
  sed '2s/^0/5/' pets.csv >other.csv
  expect_status 1 ./pets train x=other.csv:0-1 y=other.csv:2 --resume w --epochs 3
  expect_text stderr "other data"
  expect_status 1 ./pets train "${data[@]}" --resume w --epochs 1
  expect_status 1 ./pets train "${data[@]}" --resume w --epochs 3 --seed 9
  expect_status 0 ./pets train "${data[@]}" --resume w --epochs 3
  printf 'oops' | dd of=w.resume bs=1 seek=$(($(wc -c <w.resume) - 100)) conv=notrunc status=none
  expect_status 1 ./pets train "${data[@]}" --resume w --epochs 4
  expect_text stderr "checksum"
  sed -i 's/"netc.format":"1"/"netc.format":"7"/' w
  expect_status 1 ./pets eval "${data[@]}" --weights w
  expect_text stderr "from a later netc"
}

test_failures_spoil_no_weights() {
  pets
  ./pets train "${data[@]}" --save w
  cp w good
  cp w.resume good.resume
  sed '20s/^[^,]*,[^,]*/3e38,3e38/; 21s/^[^,]*,[^,]*/3e38,-3e38/' pets.csv >wild.csv
  expect_status 1 ./pets train x=wild.csv:0-1 y=wild.csv:2 --no-shuffle --save w
  grep -q 'step [3-5].* is not finite' stderr
  expect_status 1 bash -c 'ulimit -f 1; ./pets train "$@" --resume w --epochs 3' - "${data[@]}"
  expect_text stderr "cannot write"
  cmp w good
  cmp w.resume good.resume
  [ -z "$(find . -name '*partial*')" ]
}

test_bench() {
  built pets
  expect_status 0 ./pets bench train --json
  grep -qE '^\{"ms": [0-9.e-]+, "memory_bytes": [0-9]+\}$' stdout
  expect_status 0 ./pets bench predict --profile
  expect_text stdout "pets.net:"
}

run_tests "$@"
