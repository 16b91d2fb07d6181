#!/usr/bin/env bash
# A throwaway CA in a new folder, with one certificate for 127.0.0.1 and one for a client.
set -euo pipefail
mkdir "$1"
cd "$1"

make_certificate() {
    local name=$1
    shift
    openssl req -x509 -config /dev/null -newkey rsa:2048 -nodes -days 3650 \
        -subj "/CN=cutwatch-local-$name" -keyout "$name.key" -out "$name.pem" \
        -addext subjectKeyIdentifier=hash "$@"
}

make_certificate ca -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
signed=(-CA ca.pem -CAkey ca.key -addext authorityKeyIdentifier=keyid)
make_certificate server "${signed[@]}" -addext subjectAltName=IP:127.0.0.1
make_certificate client "${signed[@]}"
# Nothing else can ever be signed, so trusting this CA trusts only these two.
rm ca.key
umask 077
cat server.key server.pem >keystore.pem
openssl rand -hex 16 >password
