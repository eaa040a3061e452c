#!/bin/sh
# Compares what sa-jit says of each problem here with the .txt file beside it. With --update, it writes those files instead.
cd "$(dirname "$0")" || exit 2
status=0
for problem in *.sa; do
    if [ "${1-}" = --update ]; then
        sa-jit "$problem" --no-times > "${problem%.sa}.txt"
    else
        sa-jit "$problem" --no-times | diff -u "${problem%.sa}.txt" - || status=1
    fi
done
exit $status
