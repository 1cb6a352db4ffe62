#!/usr/bin/env bash
# The results of Hal Varian's "Big Data: New Tricks for Econometrics" (2014), through the API.
# Needs curl, jq and a running service: examples/varian.sh [URL]. Set KEY if it asks for one.
# It exits with 1 if a result that should reproduce does not.
set -euo pipefail
url=${1:-http://localhost:8000}
data=$(dirname "$0")/data
differences=0

call() {
    curl --silent --show-error --fail-with-body ${KEY:+--header "Authorization: Bearer $KEY"} \
        "$url/v1/$1" "${@:2}"
}
upload() { call "datasets?name=varian-$1" --data-binary @- >/dev/null; }
finish() { call "$1?wait=600" -d "$2" | jq -e 'if .state == "succeeded" then .result else error end'; }

# train DATASET TARGET KEYS: prints the new version's path
train() {
    finish jobs "{\"model\": \"varian-$1\", \"dataset\": \"varian-$1\", \"target\": \"$2\", $3}" |
        jq -r '"models/\(.model)@\(.version)"'
}
wrong='def wrong: [.confusion_matrix | to_entries[] | .key as $true | del(.value[$true]).value[]] | add;'
errors() { call "$1" | jq "$wrong .report.$2.metrics | wrong"; }
leaves() { call "$1/rules" | jq -r "[.rules[] | $2] | sort_by(-.[0]) | map(.[-1]) | join(\" \")"; }

show() { printf '%-46s %-44s %s\n' "$@"; }
same() {
    show "$@"
    [ "$2" = "$3" ] || { echo "    ^ differs"; differences=1; }
}
within() { # NAME PUBLISHED OURS LOW HIGH
    show "${@:1:3}"
    (($4 <= $3 && $3 <= $5)) || { echo "    ^ outside $4 to $5"; differences=1; }
}

awk -F, '$4 != ""' "$data/titanic.csv" | upload titanic # the 1,046 whose age is known
upload hmda <"$data/hmda.csv"
upload mpg <"$data/mpg.csv"
show Result Published Ours

tree=$(train titanic survived '"features": ["pclass", "age"], "learner": {"prune": 0.038}')
same 'Table 2: right of all, per leaf' '370/501 174/276 145/233 34/36' \
    "$(leaves "$tree" '[.rows, "\(.counts[.prediction] | round)/\(.rows)"]')"

tree=$(train titanic survived '"features": ["age"], "learner": {"prune": 0.01}')
same 'Age alone: the split' 8.5 "$(call "$tree/tree" | jq '.nodes[0].split.left.value')"

# The paper calls it logistic, but its figures are those of least squares on 0 and 1.
line=$(train titanic survived \
    '"features": ["age"], "learner": {"method": "linear", "link": "identity"}')
same 'Table 3: intercept, age, t of age' '0.465 -0.002 -1.796' "$(call "$line" | jq -r '
    .report.coefficients | [.[0].estimate, .[1].estimate, .[1].statistic]
    | map(. * 1000 | round / 1000) | join(" ")')"

tree=$(train titanic survived \
    '"features": ["pclass", "sex", "age", "sibsp"], "learner": {"method": "ctree"}')
same 'Figure 4: rows per leaf' '467 236 152 123 28 24 16' "$(leaves "$tree" '[.rows]')"

tree=$(train hmda deny '"learner": {"method": "ctree"}')
same 'Figure 5: rows per leaf' '1272 479 246 83 71 50 48 48 37 36 10' "$(leaves "$tree" '[.rows]')"
same 'Figure 5: wrong of 2,380' 228 "$(errors "$tree" training)"

comparison=$(finish comparisons '{"dataset": "varian-hmda", "target": "deny", "candidates": [
    {"learner": {"method": "ctree"}, "without": ["black"]},
    {"name": "logit", "learner": {"method": "linear"}},
    {"learner": {"method": "forest"}}]}')
same 'Figure 5 without black: predictions changed' 0 \
    "$(jq '.candidates[].changed // empty | .training_rows' <<<"$comparison")"

logit=$(train hmda deny '"learner": {"method": "linear"}')
same 'Logit: wrong of 2,380' 225 "$(errors "$logit" training)"

# A forest is random, and the paper's count is out of bag: R gives 220 to 232 over 20 seeds.
forest=$(train hmda deny '"learner": {"method": "forest", "trees": 500, "features_per_split": 3,
    "min_leaf": 1, "vote": "majority"}')
ranking=$(call "$forest" | jq '[.report.importance[].feature]')
within 'Forest: wrong out of bag' 223 "$(errors "$forest" validation)" 215 238
same 'Forest: most important' dmi "$(jq -r '.[0]' <<<"$ranking")"
within 'Forest: place of black among 12' 11 "$(jq 'index("black") + 1' <<<"$ranking")" 7 12

# These two trees come from a lecture whose test rows had no seed. On all rows, R is the yardstick.
mpg_tree() { # NAME PARAMETERS R_RESULT LECTURE_ERROR
    tree=$(train mpg drv "\"features\": [\"displ\", \"hwy\"], \"learner\": {$2}")
    same "mpg, $1 tree: leaves, wrong of 234 (in R)" "$3" \
        "$(call "$tree" | jq .report.leaves) $(errors "$tree" training)"
    show "mpg, $1 tree: error on unseen rows" "$4 (one unseeded split)" \
        "$(call "$tree" | jq '.report.validation.metrics.error * 1000 | round / 1000') (ten folds)"
}
mpg_tree small '"prune": 0.01' '10 26' 0.156
mpg_tree big '"min_leaf": 2, "prune": 0' '15 20' 0.141

echo
echo 'The paper counts the tree and the logit on their own rows. On the same ten folds:'
jq -r 'def rows: . * 2380 | round; .candidates[] | .difference.interval as $range
    | "  \(.name): \(.value | rows) wrong; beside the best, \($range.lower | rows) to \($range.upper | rows) more"' \
    <<<"$comparison"
cat <<'TEXT'

That leaving out `black` changes no prediction does not prove that there was no discrimination. As the
paper itself warns, it may have happened at another step of getting a mortgage, and other variables
may stand in for race.
TEXT
exit "$differences"
