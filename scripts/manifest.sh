# shellcheck shell=bash

# manifest prints deploy/zaroz.yaml, or another file of that folder, with another image.
manifest() { # IMAGE [FILE]
  if [[ ! $1 =~ ^[[:alnum:]][][[:alnum:]._/:@-]*$ ]]; then
    echo "error: name an image that your nodes can pull, as in IMAGE=registry.example/zaroz:v1" >&2
    return 1
  fi
  sed "s|image: zaroz:dev$|image: \"$1\"|" "deploy/${2:-zaroz.yaml}"
}
