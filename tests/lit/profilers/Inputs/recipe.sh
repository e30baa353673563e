#!/bin/sh
# Usage: recipe.sh PAGE HEADING; prints the commands under that heading.
sed -n "/^## $2\$/,/^\`\`\`\$/p" "$1" | sed '1,/^```sh$/d; $d'
