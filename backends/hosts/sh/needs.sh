# Without these a running job could not be seen, and would be taken for lost. Sets `boot`.
unfit() { echo "$1" >&2; exit 1; }
{ read -r boot </proc/sys/kernel/random/boot_id; } 2>/dev/null || unfit "a plain host must run Linux"
echo x | grep -qz x 2>/dev/null || unfit "its grep has no -z: install GNU grep there"
