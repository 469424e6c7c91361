"""How each re-identification set writes person and camera into the paths of its pictures."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

LAYOUTS = ("viper", "ward", "ilids", "market", "raid", "folders", "none")
MARKET_SUBSETS = {"bounding_box_train": "train", "query": "query", "bounding_box_test": "gallery"}

_PATTERNS = {
    "viper": r"cam_(?P<camera>[ab])/(?P<person>\d{3})_\d+\.\w+",
    "market": r"(?P<person>-1|\d{4})_c(?P<camera>\d+)[s_]\w+(\.\w+)+",
    "ward": r"(?P<person>\d{4})(?P<camera>000[1-3])\d{4}\.png",
    "ilids": r"(?P<person>\d{4})0\d\d\.jpe?g",
}


@dataclass(frozen=True)
class Tag:
    """What a path says about its picture."""

    person: str
    camera: int | None = None
    subset: str | None = None


def _by_pattern(names: Sequence[str], layout: str) -> list[Tag | None]:
    pattern = re.compile(f"(^|/){_PATTERNS[layout]}$", re.IGNORECASE)

    def tag(name: str) -> Tag | None:
        if not (match := pattern.search(name)):
            return None
        camera = match.groupdict().get("camera")
        number = camera and ("ab".index(camera.lower()) + 1 if layout == "viper" else int(camera))
        subset = MARKET_SUBSETS.get(_folder_name(name)) if layout == "market" else None
        return Tag(match["person"], number or None, subset)

    return [tag(name) for name in names]


def _folder_name(name: str) -> str:
    return posixpath.basename(posixpath.dirname(name))


def _below_common_folder(names: Sequence[str]) -> list[list[str]]:
    common = posixpath.commonpath([posixpath.dirname(name.lstrip("/")) for name in names])
    return [name.lstrip("/")[len(common) :].lstrip("/").split("/") for name in names]


def _tags(names: Sequence[str], layout: str) -> list[Tag | None]:
    if layout != "folders":
        return _by_pattern(names, layout)
    return [Tag(parts[0]) if len(parts) > 1 else None for parts in _below_common_folder(names)]


def in_subsets(names: Sequence[str]) -> list[str]:
    """Beside its three subsets, a set in Market-1501's layout holds only copies and extras."""
    inside = [name for name in names if _folder_name(name) in MARKET_SUBSETS]
    return inside if inside and all(_by_pattern(inside, "market")) else list(names)


def recognise(names: Sequence[str]) -> str:
    """The layout that most of the paths follow, or ``"none"``."""
    most = len(names) / 2
    for layout in _PATTERNS:
        tagged = {n: tag for n, tag in zip(names, _tags(names, layout), strict=True) if tag}
        if len(tagged) <= most:
            continue
        # Pictures that someone has sorted into folders of their own are read by those folders.
        folders = {_folder_name(name) for name in tagged}
        unsorted = layout == "viper" or len(folders) == 1 or folders & MARKET_SUBSETS.keys()
        # Plain numbers are also how cameras and shops name files, so people must repeat.
        repeat = 1 < len({tag.person for tag in tagged.values()}) <= len(tagged) / 2
        if unsorted and (repeat or layout in ("viper", "market")):
            return layout
    depths = Counter(len(parts) for parts in _below_common_folder(names))
    return "folders" if depths[2] > most and max(depths) == 2 else "none"


def read_tags(names: Sequence[str], layout: str) -> dict[str, Tag]:
    """The tag of each picture that belongs to the set. A path that does not fit is an error.

    Of Market-1501, junk pictures (person −1) are not part of the set.
    """
    tags = {}
    for name, tag in zip(names, _tags(names, layout), strict=True):
        if tag is None:
            raise ValueError(
                f"{name} does not fit the layout {layout!r}, so its person is unknown. Move it, or "
                "name another layout."
            )
        if layout != "market" or tag.person != "-1":
            tags[name] = tag
    return tags
