# For bash scripts that test commands as a user types them. A script sources this file, defines functions
# named test_*, and ends with `run_tests "$@"`; its arguments choose among the tests.
#
# Each test runs in an empty folder of its own, with netc on the PATH, and fails at its first failing command.
# $root is the repository, and $common a folder that the script's tests share.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(cd "$root" && cd "${BUILD:-build}" && pwd) || exit
PATH=$build:$PATH
common=$(mktemp -d) || exit
trap 'rm -rf "$common"' EXIT
unset MAKEFLAGS MAKELEVEL MFLAGS BUILD SANITIZE CFLAGS
readonly SKIPPED=77

fail() {
  echo "$*" >&2
  exit 1
}

skip() {
  echo "$*"
  exit $SKIPPED
}

needs() {
  for program; do command -v "$program" >/dev/null || skip "no $program"; done
}

needs_nvcc() {
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
  needs nvcc
}

# expect_status N COMMAND...: what the command prints lands in the files `stdout` and `stderr`.
expect_status() {
  local wanted=$1 status=0
  shift
  "$@" >stdout 2>stderr || status=$?
  [ $status = "$wanted" ] || fail "status $status, not $wanted, from: $*"$'\n'"$(cat stdout stderr)"
}

# expect_text FILE TEXT, and its opposite.
expect_text() {
  grep -qF -- "$2" "$1" || fail "$1 lacks '$2':"$'\n'"$(head -n 40 "$1")"
}

expect_no_text() {
  ! grep -F -- "$2" "$1" || fail "$1 has '$2'"
}

run_test() (
  set -eE -o pipefail
  trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
  mkdir "$common/$1"
  cd "$common/$1"
  "test_$1"
)

run_tests() {
  local passed=0 failed=0 skipped=0 name
  [ $# != 0 ] || set -- $(compgen -A function test_ | cut -d_ -f2-)
  for name; do
    run_test "$name" >"$common/$name.log" 2>&1 </dev/null
    case $? in
      0) passed=$((passed + 1)) ;;
      "$SKIPPED") skipped=$((skipped + 1)) && echo "skipped $name: $(tail -n 1 "$common/$name.log")" ;;
      *) failed=$((failed + 1)) && echo "FAILED $name:" && tail -n 60 "$common/$name.log" ;;
    esac
  done
  echo "$passed passed, $failed failed, $skipped skipped"
  [ $failed = 0 ]
}
