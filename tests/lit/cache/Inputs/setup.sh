# shellcheck shell=bash
# Sourced by each test, with its scratch directory. The report of the last run is r.json.
rm -rf "$1" && mkdir "$1" && cd "$1" || return
export AUTOJIT_CACHE=$PWD/cache AUTOJIT_OPTIONS=tune=false

# Prints, for each clone in the report, where it came from and whether calls passed its guards.
origins() {
    jq -r '[.functions[].clones[] | (if .cached and .compile_ms == 0 then "cached" else "compiled" end)
            + (if .hits > 0 then "" else "-idle" end)] | join(" ")' r.json
}

expect() {
    local found
    found=$(origins)
    [[ $found == "$1" ]] || { echo "expected clones '$1', found '$found'" >&2 && return 1; }
}
