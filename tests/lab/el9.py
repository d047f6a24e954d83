"""An image that resembles EL9: Debian's suites, mixed into its systemd 252, Python 3.9, cronie and SELinux."""

from __future__ import annotations

import hashlib
import urllib.request
from pathlib import Path

from .host import LabError, cache_dir

PACKAGES = "python3.9,cronie,selinux-policy-default,policycoreutils,checkpolicy,grub-pc-bin,grub-common"
_FROM_TRIXIE = "condor glibc base-files libzstd gcc-14 init-system-helpers sysvinit openssl expat openssh cyrus-sasl2"
_PINS = "".join(
    f"Package: {what}\\nPin: release n={suite}\\nPin-Priority: {priority}\\n\\n"
    for what, suite, priority in (
        ("*", "bookworm", 600),
        ("*", "bullseye", 100),
        (" ".join(f"src:{source}" for source in _FROM_TRIXIE.split()), "trixie", 700),
    )
)
CUSTOMISE = """
export PATH=/usr/sbin:/usr/bin
ln -sf python3.9 /usr/bin/python3
sed -i 's/^#RemoveIPC=.*/RemoveIPC=no/' /etc/systemd/logind.conf
: > /etc/cron.deny
# As at a hardened site.
echo 'Defaults umask=0077, umask_override' > /etc/sudoers.d/umask
echo 'session [default=1 success=ignore] pam_succeed_if.so quiet user = admin' >> /etc/pam.d/sshd
echo 'session optional pam_umask.so umask=0077' >> /etc/pam.d/sshd
echo 'session optional pam_permit.so' >> /etc/pam.d/sshd
printf '[Mount]\\nWhat=tmpfs\\nWhere=/tmp\\nType=tmpfs\\nOptions=mode=1777,noexec\\n' > /etc/systemd/system/tmp.mount
systemctl --quiet add-wants local-fs.target tmp.mount
"""
# GRUB's own blscfg is Fedora's patch. These functions make an entry a script that GRUB can run.
# The entry's own lines linux and initrd find no file, which keeps GRUB from loading the kernel twice.
INSTALL_BLS = """
export PATH=/usr/sbin:/usr/bin
kernel=$(cd /boot; echo vmlinuz-*)
mkdir -p /boot/grub2 /boot/loader/entries /usr/libexec/grubby /etc/kernel
cp -r /usr/lib/grub/i386-pc /boot/grub2/
grub-mkimage --format=i386-pc --prefix='(hd0)/boot/grub2' --output=/boot/grub2/core.img biosdisk ext2
ln -s grub-editenv /usr/bin/grub2-editenv
printf '#!/bin/sh\\nexec sort -V\\n' > /usr/libexec/grubby/rpm-sort
chmod 755 /usr/libexec/grubby/rpm-sort /usr/sbin/grubby
for id in lab-0-rescue lab-1; do
    printf 'title %s\\nlinux /%s\\ninitrd /initrd.img-%s\\noptions root=/dev/vda %s\\n' \\
        $id $kernel ${kernel#vmlinuz-} "$1" > /boot/loader/entries/$id.conf
done
grub2-editenv /boot/grub2/grubenv set saved_entry=lab-1
printf 'GRUB_CMDLINE_LINUX="%s"\\nGRUB_CMDLINE_LINUX_DEFAULT="site.note=1"\\nGRUB_ENABLE_BLSCFG=true\\n' "$1" \\
    > /etc/default/grub
cat > /boot/grub2/grub.cfg <<END
function title { true; }
function options { linux /boot/$kernel \\$@; initrd /boot/initrd.img-${kernel#vmlinuz-}; boot; }
source /boot/loader/entries/lab-1.conf
END
"""
# The policy is older than this OpenSSH, and does not know its helpers.
LABEL = """
mount -t proc proc /proc
sed -i 's/^SELINUX=.*/SELINUX=enforcing/' /etc/selinux/config
echo '(typepermissive sshd_t) (filecon "/usr/lib/openssh/sshd-.*" file (system_u object_r sshd_exec_t ((s0) (s0))))' \
    > /run/lab.cil
semodule --noreload --install /run/lab.cil
setfiles -F -e /proc /etc/selinux/default/contexts/files/file_contexts /
"""
ENFORCING = "security=selinux enforcing=1 audit=1"
PURE_V1 = "systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1"
_GRUBBY_URL = (
    "https://raw.githubusercontent.com/openela-main/grubby/cbbcf023df842283ad8fb9bdee8633126400455e/SOURCES/grubby-bls"
)
_GRUBBY_SHA256 = "a0d6df843c2de151f02ec2144871255473c260e769b4a8b1fb10a36da85d331a"


def bootstrap_options(mirror: str) -> tuple[list[str], list[str]]:
    """The options of mmdebstrap, and its further sources."""
    options = [
        "--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr",
        f"""--setup-hook=printf '{_PINS}' > "$1/etc/apt/preferences.d/el9" """,
    ]
    return options, [f"deb {mirror} {suite} main" for suite in ("trixie", "bullseye")]


def grubby() -> Path:
    """EL9's own script, which is not part of this project."""
    path = cache_dir() / "grubby-bls"
    if not path.exists():
        try:
            urllib.request.urlretrieve(_GRUBBY_URL, path)
        except OSError as error:
            raise LabError(f"EL9's grubby could not be fetched ({error}): save {_GRUBBY_URL} as {path}") from error
    if hashlib.sha256(path.read_bytes()).hexdigest() != _GRUBBY_SHA256:
        raise LabError(f"{path} is not the script at {_GRUBBY_URL}")
    return path
