# shellcheck shell=bash
# Starts plain processes as the ranks of a job. Sourced in a scratch directory that has ./app, built from rank.c.
# Rank N runs in the directory N, and leaves its log, output and report there.
printf '[functions]\nnever = main\nnever = round_of\n' > alone.ini
export AUTOJIT_CONFIG=$PWD/alone.ini AUTOJIT_OPTIONS=tune=false,inject=hang PMIX_NAMESPACE=test-$$
unset AUTOJIT_CACHE
pids=() divisors=() under=()
trap 'touch stop' EXIT

# start RANK DIVISOR [secret]. The array `under` may hold a command to run it under.
start() {
    mkdir -p "$1"
    (cd "$1" && exec "${under[@]}" env PMIX_RANK="$1" AUTOJIT_LOG=1 AUTOJIT_REPORT=r.json \
        LD_PRELOAD="${library:?}" ../app "${@:2}" > output 2> log) &
    pids[$1]=$!
    divisors[$1]=$2
}

# The same, and returns once that rank has claimed the function and begun to compile it, which hangs.
start_claimer() {
    mkdir -p "$1" && touch "$1/hot_sum.hang"
    start "$@"
    await "$1" 'the compile hangs'
}

# Repeats a command until it succeeds.
eventually() {
    local deadline=$((SECONDS + 40))
    until "$@" &> /dev/null; do
        ((SECONDS < deadline)) || { echo "it never happened: $*" && tail -n 20 ./*/log; exit 1; } >&2
        sleep 0.02
    done
}

# await RANK TEXT: until its log has the text.
await() {
    eventually grep -- "$2" "$1/log"
}

# await_clone GUARD RANK...: until each has had a clone with that guard, which has won a trial somewhere.
await_clone() {
    for rank in "${@:2}"; do
        # shellcheck disable=SC2016
        eventually jq -e --arg guard "$1" 'any(.functions[].clones[]; .gain > 1 and .guards == [$guard])' "$rank/r.json"
    done
}

# Ends the job. Each rank must have printed what a plain run does.
finish() {
    touch stop
    for rank in "${!pids[@]}"; do
        wait "${pids[rank]}" && ./app "${divisors[rank]}" | cmp - "$rank/output" || exit
    done
    pids=()
    rm stop
}

# served RANK...: for each, where the clones that took calls came from, and their guards.
served() {
    for rank; do
        jq -r '[.functions[].clones[] | select(.hits > 0)
                | (if .cached then "shared " else "compiled " end) + (.guards | join(","))] | join("; ")' "$rank/r.json"
    done
}

# expect_served 'RANK...' LINE...: in any order.
expect_served() {
    # shellcheck disable=SC2086
    diff <(printf '%s\n' "${@:2}" | sort) <(served $1 | sort)
}

new_job() {
    rm -rf [0-9]
}
