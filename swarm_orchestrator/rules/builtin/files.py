"""Deleting and overwriting what git cannot bring back."""

from collections.abc import Iterator

from swarm_orchestrator.rules.shell.calls import UNKNOWN, Call, Options
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Place, is_within

TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm")
CACHES = (".cache", ".npm", ".gradle/caches", ".m2/repository", ".cargo/registry", "Library/Caches")
SYSTEM = ("/etc", "/private/etc", "/boot", "/bin", "/sbin", "/lib", "/lib64", "/usr", "/sys", "/System", "/var/lib")
TOP_LEVEL = (*SYSTEM, "/", "/home", "/Users", "/root", "/var", "/opt", "/srv", "/mnt", "/dev", "/Library")
START_UP = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish/config.fish")
DISKS = tuple(f"/dev/{name}" for name in ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "md"))
FORMATTERS = ("mkfs", "mke2fs", "mkswap", "wipefs", "blkdiscard", "fdisk", "sfdisk", "sgdisk", "parted", "cryptsetup")
EVERYTHING = ("*", ".*", "**", ".[!.]*", "*.*")


def check_call(call: Call, place: Place) -> Iterator[str]:
    options = Options(call.arguments)
    if call.program.partition(".")[0] in FORMATTERS:
        only_looks = options.has("-l --list") or bool({"print", "status"} & set(options.operands))
        if not only_looks and any(each.startswith("/dev/") for each in options.operands):
            yield "files.device"
    elif call.program == "diskutil":
        yield from ["files.device"] * any(each.lower().startswith(("erase", "zero")) for each in options.operands)
    elif call.program in ("lvremove", "vgremove") or (call.program in ("zfs", "zpool") and "destroy" in call.arguments):
        yield "files.device"


def check_touch(touch: Touch, call: Call | None, place: Place) -> Iterator[str]:
    path = touch.path
    if touch.verb == "read":
        return
    if path.startswith(DISKS):
        yield "files.device"
    elif path.startswith(UNKNOWN):
        rest = path.removeprefix(UNKNOWN)
        if touch.is_recursive and rest.startswith("/") and _whole(rest).rstrip("/") in ("", *TOP_LEVEL):
            yield "files.unknown"
    elif touch.verb == "delete":
        yield from _deleting(touch, call, place)
    elif is_within(path, place.root) and not is_within(place.home, place.root):
        return
    elif touch.is_recursive and not is_scratch(path, place):
        yield "files.outside"
    elif _is_of_the_system(path, place) or path.removeprefix(f"{place.home}/") in START_UP:
        yield "files.system"


def _whole(path: str) -> str:
    """The directory, if the path stands for everything in it."""
    directory, _, name = path.rpartition("/")
    return directory or "/" if name in EVERYTHING else path


def _deleting(touch: Touch, call: Call | None, place: Place) -> Iterator[str]:
    path, is_a_move = _whole(touch.path), call is not None and call.program == "mv"
    kept = [place.home] if is_scratch(place.root, place) else [place.home, place.root]
    is_precious = path in TOP_LEVEL or any(is_within(each, path) for each in kept)
    is_inside = is_within(path, place.root) and not is_within(place.home, place.root)
    if is_precious and (touch.is_recursive or path != touch.path):
        yield from ["files.wipe"] * (not (is_a_move and is_inside and path != touch.path))
    elif is_inside and path not in TEMPORARY:
        inside_git = f"{path}/".partition("/.git/")
        is_ours = inside_git[0] == place.root or inside_git[0].endswith(UNKNOWN)
        if inside_git[1] and is_ours and inside_git[2].partition("/")[0] in ("", "objects", "refs", "HEAD", "logs"):
            yield from ["git.history"] * (not path.endswith(".lock"))
    elif path in TEMPORARY or not (is_scratch(path, place) or (is_a_move and not _is_kept(path, place))):
        yield "files.outside"


def _is_kept(path: str, place: Place) -> bool:
    return _is_of_the_system(path, place) or path.rpartition("/")[0] == place.home


def _is_of_the_system(path: str, place: Place) -> bool:
    is_for_installing = is_within(path, "/usr/local") or (place.home != "/" and is_within(path, place.home))
    return any(is_within(path, each) for each in SYSTEM) and not is_for_installing


def is_scratch(path: str, place: Place) -> bool:
    """A repository or a home may itself lie in a cache or a temporary directory."""
    repositories = (place.repository, place.root) if place.repository else ()
    if any(is_within(path, each) for each in repositories if not is_within(place.home, each)):
        return False
    if is_within(path, place.home) and place.home != "/":
        return any(is_within(path, f"{place.home}/{each}") for each in CACHES)
    return any(is_within(path, each) for each in (*TEMPORARY, "/var/lib/apt/lists"))
