"""Classes, splits and ids, from the folders that files lie in."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from posixpath import splitext

from bench.data.builtin import PCN_CLASSES
from bench.data.entry import Entry, File, Listing
from bench.data.readers import READERS
from bench.errors import InputError

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_NOT_A_SHAPE = re.compile(
    r"(read[ _-]?me|licen[cs]e|copying|changelog|citation)(\b|_).*\.txt"
    r"|(annotations|classes|index|labels|manifest|meta|meta[ _-]?data|stats)\.(txt|csv)",
    re.IGNORECASE,
)
_OFTEN_NOT_SHAPES = (".txt", ".csv")


@dataclass(slots=True)
class _Place:
    file: File
    split: str | None
    folders: list[str]  # without the split's
    stem: str
    suffix: str


def arrange(files: list[File]) -> Listing:
    """Errors give the cause; the caller adds the place."""
    places = [place for file in files if (place := _place(file))]
    if not places:
        raise InputError(f"holds no shapes. Point `path:` at a folder of {' '.join(READERS)} files.")
    is_pcn = any(_is_pcn(place) for place in places)
    if is_pcn:
        places = [place for place in places if _is_pcn(place)]
        for place in places:
            place.folders = [PCN_CLASSES.get(place.folders[-1], place.folders[-1])]

    strays = _take_strays(places, [place.split is not None for place in places], "train, val or test")
    while True:
        strays += _take_strays(places, [bool(place.folders) for place in places], "class")
        if not _unwrap(places):
            break
    notes = (
        (f"Passed over {len(strays)} text files outside the class and split folders, such as {strays[0]}.",)
        if strays
        else ()
    )
    entries = [
        Entry(name, place.folders[0] if place.folders else None, place.split, place.suffix, place.file)
        for name, place in zip(_ids(places), places, strict=True)
    ]
    y_is_up = is_pcn or all(entry.suffix == ".glb" for entry in entries)
    return Listing(entries, "local copy of PCN" if is_pcn else "local files", "y" if y_is_up else "z", notes)


def printable(name: str) -> str:
    """The same text on every file system: macOS decomposes accents, and Linux allows any bytes."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _place(file: File) -> _Place | None:
    *folders, name = printable(file.name).split("/")
    stem, suffix = splitext(name)
    if suffix.lower() not in READERS or _NOT_A_SHAPE.fullmatch(name):
        return None
    for depth, folder in enumerate(folders):
        if split := SPLIT_NAMES.get(folder.lower()):
            return _Place(file, split, folders[:depth] + folders[depth + 1 :], stem, suffix.lower())
    return _Place(file, None, folders, stem, suffix.lower())


def _is_pcn(place: _Place) -> bool:
    return place.split is not None and place.folders[-2:-1] == ["complete"] and place.folders[-1].isdigit()


def _take_strays(places: list[_Place], inside: list[bool], kind: str) -> list[str]:
    """Remove the lists and notes that lie outside the folders of `kind`. A shape there is an error."""
    if all(inside) or not any(inside):
        return []
    outside = [place for place, within in zip(places, inside, strict=True) if not within]
    if shapes := [place for place in outside if place.suffix not in _OFTEN_NOT_SHAPES]:
        raise InputError(
            f"{shapes[0].file.name} is in no {kind} folder ({len(shapes)} such files), but "
            f"{places[inside.index(True)].file.name} is. Move the files so that all follow one layout."
        )
    places[:] = [place for place, within in zip(places, inside, strict=True) if within]
    return [printable(place.file.name) for place in outside]


def _unwrap(places: list[_Place]) -> bool:
    """Drop a top folder that all files share, if the classes lie below it."""
    shapes = [place for place in places if place.suffix not in _OFTEN_NOT_SHAPES]
    deep = all(len(place.folders) > 1 for place in shapes) and any(len(place.folders) > 1 for place in places)
    if not deep or len({place.folders[0] for place in places}) > 1:
        return False
    for place in places:
        del place.folders[0]
    return True


def _ids(places: list[_Place]) -> list[str]:
    """class/split/name in every layout. Files that would share an id go by their whole paths."""
    short = [
        "/".join(filter(None, [*place.folders[:1], place.split, *place.folders[1:], place.stem]))
        for place in places
    ]
    uses = Counter(short)
    ids = [
        name if uses[name] == 1 else printable(place.file.name)
        for name, place in zip(short, places, strict=True)
    ]
    name, count = Counter(ids).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} files would be called {name}. Rename one.")
    return ids
