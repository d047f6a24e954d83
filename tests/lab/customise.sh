# Runs inside a new image. $1 is the lab's public key.
export PATH=/usr/sbin:/usr/bin

# alice and bob run jobs; admin logs in and has sudo; guest logs in and has not.
for user in alice bob admin guest; do
    useradd --create-home --shell /bin/sh --password '*' "$user"
done
chmod 755 /home/*
echo 'admin ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin
echo "$1" > /etc/ssh/lab_keys
echo 'AuthorizedKeysFile /etc/ssh/lab_keys' > /etc/ssh/sshd_config.d/lab.conf

for unit in systemd-networkd-wait-online.service apt-daily.timer apt-daily-upgrade.timer \
    dpkg-db-backup.timer fstrim.timer e2scrub_all.timer e2scrub_reap.service getty.target ldconfig.service modprobe@.service \
    systemd-binfmt.service systemd-hwdb-update.service systemd-journal-catalog-update.service; do
    ln -sf /dev/null "/etc/systemd/system/$unit"
done
rm -f /etc/systemd/system/*.wants/systemd-oomd.* /etc/systemd/system/*.wants/prometheus-* /etc/systemd/system/*.wants/grub-*
systemctl --quiet enable systemd-networkd.service
printf '[Match]\nName=en*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' > /etc/systemd/network/qemu.network
mkdir -p /etc/systemd/system-generators
for generator in gpt-auto hibernate-resume ssh sysv tpm2; do
    ln -s /dev/null "/etc/systemd/system-generators/systemd-$generator-generator"
done
# Without this, the first boot would enable every unit.
echo 'ignore *' > /usr/lib/systemd/system-preset/00-lab.preset
: > /etc/fstab
: > /etc/resolv.conf
rm -f /etc/hostname
# HTCondor retries a failed DNS look-up for two minutes.
sed -i "s/^hosts:.*/hosts: files/" /etc/nsswitch.conf

cat > /etc/condor/config.d/10-lab <<'END'
NUM_CPUS = 8
MEMORY = 4096
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 1
SCHEDD_MIN_INTERVAL = 1
UPDATE_INTERVAL = 2
ENABLE_KERNEL_TUNING = false
RUNBENCHMARKS = false
# A starter asks each plugin what it can do, and the others are slow Python scripts.
FILETRANSFER_PLUGINS = $(LIBEXEC)/curl_plugin
UID_DOMAIN = lab
TRUST_UID_DOMAIN = true
FILESYSTEM_DOMAIN = $(FULL_HOSTNAME)
# A node's daemons must not restart because a test touched their binaries.
MASTER_NEW_BINARY_RESTART = NEVER
END

# An emulated CPU would otherwise compile these for every Ansible task.
python3 -m compileall -q "/usr/lib/$(readlink /usr/bin/python3)" > /dev/null
