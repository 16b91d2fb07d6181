#!/usr/bin/env bash
# Apache Kafka, Redis and PostgreSQL on 127.0.0.1, with all their state in one folder.
set -euo pipefail

readonly STARTUP_SECONDS=120 SHUTDOWN_SECONDS=30
readonly PORT_NAMES=(KAFKA_PORT KAFKA_CONTROLLER_PORT REDIS_PORT POSTGRES_PORT
    KAFKA_SASL_PORT KAFKA_MTLS_PORT REDIS_TLS_PORT)
readonly JAAS=org.apache.kafka.common.security
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

usage() {
    cat >&2 <<END
usage: $0 start|env|stop DIR

  start   start the servers with their data under DIR, and wait until each answers
  env     print the export lines that point cutwatch at them
  stop    end them; the data stays

Free ports are chosen unless these are set: ${PORT_NAMES[*]}
END
    exit 2
}

fail() {
    echo "servers.sh: $*" >&2
    exit 1
}

# Processes

# Prints what tells a live process from a later one with the same pid.
identity() {
    local stat fields
    stat=$(cat "/proc/$1/stat" 2>/dev/null) || return 1
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} != Z ]] || return 1
    echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

running() {
    local recorded
    [[ -s $dir/$1.pid ]] || return 1
    recorded=$(<"$dir/$1.pid")
    [[ $(identity "${recorded%% *}") == "$recorded" ]]
}

# launch NAME COMMAND...: detached, so that the server outlives the caller's terminal.
launch() {
    local name=$1
    shift
    setsid "$@" </dev/null >>"$dir/$name.log" 2>&1 &
    identity $! >"$dir/$name.pid" || fail_with_log "$name" "exited at once"
}

# halt NAME SIGNAL
halt() {
    local pid deadline=$((SECONDS + SHUTDOWN_SECONDS))
    if running "$1"; then
        read -r pid _ <"$dir/$1.pid"
        kill -s "$2" "$pid" || ! running "$1"
        while running "$1"; do
            if ((SECONDS > deadline)); then
                kill -s KILL "$pid" 2>/dev/null || true
            fi
            sleep 0.1
        done
    fi
    rm -f "$dir/$1.pid"
}

fail_with_log() {
    tail -n 20 "$dir/$1.log" >&2
    fail "$1 $2; its log is $dir/$1.log"
}

# prepare NAME COMMAND...: a set-up step whose output matters only when it fails.
prepare() {
    local name=$1
    shift
    "$@" >>"$dir/$name.log" 2>&1 || fail_with_log "$name" "could not be set up"
}

# await NAME PROBE...
await() {
    local name=$1 deadline=$((SECONDS + STARTUP_SECONDS))
    shift
    until "$@" >/dev/null 2>&1; do
        running "$name" || fail_with_log "$name" "exited"
        ((SECONDS < deadline)) || fail_with_log "$name" "did not answer in $STARTUP_SECONDS s"
        sleep 0.2
    done
}

# Set-up

find_programs() {
    local program missing=()
    # Debian keeps PostgreSQL's server programs off the PATH.
    PATH=$PATH:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    for program in java mvn redis-server redis-cli initdb postgres psql python3 openssl; do
        command -v "$program" >/dev/null || missing+=("$program")
    done
    ((${#missing[@]} == 0)) || fail "missing: ${missing[*]}. On Debian:" \
        "apt-get install default-jre-headless maven redis-server postgresql python3 openssl"
}

claim_folder() {
    mkdir -p "$dir"
    [[ -e $dir/ports || -z $(ls -A "$dir") ]] || fail "$dir holds other files; name a new folder"
    touch "$dir/ports"
    cd "$dir"
    as_postgres=()
    if ((EUID == 0)); then
        # PostgreSQL refuses to run as root.
        as_postgres=(setpriv --reuid postgres --regid postgres --init-groups)
        chmod o+x "$dir"
        "${as_postgres[@]}" test -x "$dir" ||
            fail "the postgres user cannot enter $dir; name a folder under /var/tmp or /tmp"
    fi
}

choose_ports() {
    local chosen
    chosen=$(python3 "$here/ports.py" "$dir/ports" "${PORT_NAMES[@]}")
    read -r kafka_port controller_port redis_port postgres_port \
        sasl_port mtls_port redis_tls_port <<<"$chosen"
}

make_certificates() {
    if [[ ! -s $dir/tls/password ]]; then
        rm -rf "$dir/tls"
        prepare tls "$here/certificates.sh" "$dir/tls"
    fi
    tls_password=$(<"$dir/tls/password")
}

# Kafka

start_kafka() {
    local home=$dir/kafka cluster_id
    local java=(java -Xms1g -Xmx1g -XX:+UseZGC -Djava.net.preferIPv4Stack=true -Dlog4j2.level=INFO
        -cp "$home/libs/*")
    mkdir -p "$home"
    if ! cmp -s "$here/pom.xml" "$home/pom.xml"; then
        rm -rf "$home/libs"
        prepare kafka mvn --batch-mode --quiet --file "$here/pom.xml" \
            dependency:copy-dependencies -DoutputDirectory="$home/libs"
        cp "$here/pom.xml" "$home/pom.xml"
    fi
    local listeners=PLAINTEXT://127.0.0.1:$kafka_port
    listeners+=,SASL_SSL://127.0.0.1:$sasl_port,SSL://127.0.0.1:$mtls_port
    install -m 600 /dev/null "$home/server.properties"
    cat >"$home/server.properties" <<END
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
listeners=$listeners,CONTROLLER://127.0.0.1:$controller_port
advertised.listeners=$listeners
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=tls/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=tls/ca.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=$JAAS.plain.PlainLoginModule required user_cutwatch="$tls_password";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=$JAAS.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=$JAAS.scram.ScramLoginModule required;
# Relative to the broker's working folder, so that no path needs escaping.
log.dirs=kafka/data
# cutwatch creates its topics; one that it forgot must show.
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=3
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
# The default would take a quarter of the heap.
log.cleaner.dedupe.buffer.size=16777216
END
    if [[ ! -e $home/data/meta.properties ]]; then
        cluster_id=$("${java[@]}" kafka.tools.StorageTool random-uuid 2>>"$dir/kafka.log") ||
            fail_with_log kafka "could not be set up (it needs Java 17 or newer)"
        prepare kafka "${java[@]}" kafka.tools.StorageTool format \
            --cluster-id "$cluster_id" --config "$home/server.properties" \
            --add-scram "SCRAM-SHA-256=[name=cutwatch,password=$tls_password]" \
            --add-scram "SCRAM-SHA-512=[name=cutwatch,password=$tls_password]"
    fi
    launch kafka "${java[@]}" kafka.Kafka "$home/server.properties"
}

# The port opens before the broker serves it, so ask something: ApiVersions, version 0.
kafka_answers() (
    exec 3<>"/dev/tcp/127.0.0.1/$kafka_port" || exit 1
    printf '\x00\x00\x00\x0a\x00\x12\x00\x00\x00\x00\x00\x01\xff\xff' >&3
    (($(timeout 2 head -c 8 <&3 | wc -c) == 8))
)

# Redis

start_redis() {
    mkdir -p "$dir/redis"
    # A cache that cutwatch rebuilds from SQL needs no snapshots.
    launch redis redis-server --bind 127.0.0.1 --port "$redis_port" --dir "$dir/redis" --save ''
}

# Redis has one password for all its ports, so the guarded one is a second server.
start_redis_tls() {
    (umask 077 && echo "requirepass $tls_password" >"$dir/tls/redis.conf")
    launch redis-tls redis-server "$dir/tls/redis.conf" --bind 127.0.0.1 --port 0 \
        --dir "$dir/redis" --save '' --tls-port "$redis_tls_port" --tls-auth-clients no \
        --tls-cert-file "$dir/tls/server.pem" --tls-key-file "$dir/tls/server.key"
}

redis_tls_answers() {
    [[ $(REDISCLI_AUTH=$tls_password timeout 2 redis-cli --tls --cacert "$dir/tls/ca.pem" \
        -h 127.0.0.1 -p "$redis_tls_port" ping) == PONG ]]
}

redis_answers() {
    [[ $(timeout 2 redis-cli -h 127.0.0.1 -p "$redis_port" ping) == PONG ]]
}

# PostgreSQL

create_database() {
    local password
    password=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
    rm -rf "$dir/postgres"
    mkdir "$dir/postgres"
    ((EUID != 0)) || chown postgres: "$dir/postgres"
    # The superuser gets no password, so nobody on this host can log in as it.
    prepare postgres "${as_postgres[@]}" initdb --pgdata "$dir/postgres" --username postgres \
        --auth-local reject --auth-host scram-sha-256 --encoding UTF8 --locale C
    prepare postgres "${as_postgres[@]}" postgres --single -D "$dir/postgres" \
        -c exit_on_error=on postgres <<END
CREATE ROLE cutwatch LOGIN CREATEDB PASSWORD '$password'
CREATE DATABASE cutwatch OWNER cutwatch
END
    (umask 077 && echo "$password" >"$dir/password")
}

start_postgres() {
    [[ -e $dir/password ]] || create_database
    install -m 600 "$dir/tls/server.key" "$dir/postgres/server.key"
    install -m 600 "$dir/tls/server.pem" "$dir/postgres/server.crt"
    chown --reference "$dir/postgres" "$dir/postgres"/server.{key,crt}
    launch postgres "${as_postgres[@]}" postgres -D "$dir/postgres" -p "$postgres_port" \
        -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c ssl=on
}

postgres_answers() {
    PGPASSWORD=$(<"$dir/password") PGCONNECT_TIMEOUT=2 \
        psql --no-psqlrc -h 127.0.0.1 -p "$postgres_port" -U cutwatch -c 'SELECT 1' cutwatch
}

# Commands

start() {
    local name
    for name in kafka redis redis-tls postgres; do
        ! running "$name" || fail "$name already runs from $dir; stop it first"
    done
    find_programs
    claim_folder
    choose_ports
    make_certificates

    # All three or none.
    trap stop EXIT
    start_kafka
    start_redis
    start_redis_tls
    start_postgres
    await redis redis_answers
    await redis-tls redis_tls_answers
    await postgres postgres_answers
    await kafka kafka_answers
    trap - EXIT
    echo "Ready on 127.0.0.1: Kafka $kafka_port, Redis $redis_port, PostgreSQL $postgres_port"
}

stop() {
    halt kafka TERM
    halt redis TERM
    halt redis-tls TERM
    # On TERM, PostgreSQL would wait for its clients to leave.
    halt postgres INT
}

print_env() {
    local name password
    for name in kafka redis postgres; do
        running "$name" || fail "$name does not run from $dir"
    done
    read -r kafka_port _ redis_port postgres_port _ <"$dir/ports"
    password=$(<"$dir/password")
    echo "export CUTWATCH_KAFKA=127.0.0.1:$kafka_port"
    echo "export CUTWATCH_REDIS=redis://127.0.0.1:$redis_port/0"
    echo "export CUTWATCH_DATABASE=postgresql://cutwatch:$password@127.0.0.1:$postgres_port/cutwatch"
    # The tests of TLS and passwords find the other ports, and the certificates, in this folder.
    ! running redis-tls || printf 'export CUTWATCH_LOCAL_SERVERS=%q\n' "$dir"
}

[[ $# == 2 && -n $2 ]] || usage
dir=$(realpath --canonicalize-missing -- "$2")
case $1 in
    start) start ;;
    env) print_env ;;
    stop)
        [[ -e $dir/ports ]] || fail "no servers were started in $dir"
        stop
        ;;
    *) usage ;;
esac
