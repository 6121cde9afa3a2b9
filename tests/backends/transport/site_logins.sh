# shellcheck shell=sh
# Run as root in the test bed. In the new folder $1, starts a KDC on port $2 and an sshd on port $3
# that takes only a Kerberos ticket from `student`, and only a certificate signed by $4 from others.
set -eu
mkdir "$1"
cd "$1"
cat >krb5.conf <<E
[libdefaults]
  default_realm = BED.TEST
  dns_lookup_kdc = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
[realms]
  BED.TEST = {
    kdc = 127.0.0.1:$2
    kdc_listen = 127.0.0.1:$2
    kdc_tcp_listen = 127.0.0.1:$2
    database_name = $1/principals
    key_stash_file = $1/stash
  }
E
export KRB5_CONFIG="$1/krb5.conf" KRB5_KDC_PROFILE="$1/krb5.conf" KRB5_KTNAME="$1/keytab"
kdb5_util create -s -P master
printf '%s\n' "addprinc -pw secret student" "addprinc -randkey host/127.0.0.1" \
  "ktadd -k $1/keytab host/127.0.0.1" | kadmin.local
krb5kdc -P "$1/kdc.pid"
echo secret | kinit -c "$1/ticket" student
echo "$4" >authority.pub
cat >sshd_config <<E
ListenAddress 127.0.0.1:$3
PidFile $1/sshd.pid
UsePAM yes
$(grep ^PerSourcePenalties /etc/ssh/sshd_config)
AuthorizedKeysFile none
TrustedUserCAKeys $1/authority.pub
AuthenticationMethods publickey
GSSAPIAuthentication yes
GSSAPIStrictAcceptorCheck no
Match User student
  AuthenticationMethods gssapi-with-mic
E
/usr/sbin/sshd -f "$1/sshd_config"
