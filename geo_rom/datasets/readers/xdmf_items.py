"""The XML of an XDMF file: its includes and references, and the arrays that it points to."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import h5py
import numpy as np

from geo_rom.datasets.readers.guards import beside, within_limit
from geo_rom.errors import InputError


class Document:
    """An XDMF file with every include replaced by the elements that it selects."""

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path]
        self._top = Element("top")
        self._top.append(root := ElementTree.parse(path).getroot())
        if root.tag != "Xdmf" and root.tag != "Grid":
            raise InputError("it is XML, but not XDMF. Give it the suffix of its real format.")
        self._selected: dict[str, list[Element]] = {}
        for item in root.iter("DataItem"):
            if item.get("Format") in ("HDF", "Binary") and not item.get("Reference"):
                self.files.append(self._location(item)[0])
        for parent in list(root.iter()):
            parent[:] = [node for child in parent for node in self._included(child)]
        self.root = root

    def resolved(self, node: Element) -> Element:
        """The element that `node` refers to, or else `node`."""
        if reference := node.get("Reference"):
            return self.resolved(
                self._select((node.text or "") if reference == "XML" else reference)[0]
            )
        return node

    def array(self, item: Element) -> np.ndarray:
        """The values of a DataItem, in the shape that it declares."""
        item = self.resolved(item)
        shape = [int(size) for size in item.get("Dimensions", "").split()]
        within_limit(math.prod(shape), "values")
        kind = item.get("ItemType", item.get("Type", "Uniform")).lower()
        if kind == "hyperslab":
            start, stride, count = self.array(item[0]).astype(int).reshape(3, -1)
            values = self._stored(
                self.resolved(item[1]), tuple(map(slice, start, start + stride * count, stride))
            )
        elif kind == "function" and item.get("Function", "").strip().upper().startswith("JOIN"):
            values = np.column_stack([self.array(part).ravel() for part in item])
        elif kind == "uniform":
            values = self._stored(item, ())
        else:
            raise InputError(f"it has a DataItem of type {kind}. Export plain arrays.")
        return values.reshape(shape) if shape and math.prod(shape) == values.size else values

    def _stored(self, item: Element, part: tuple[slice, ...]) -> np.ndarray:
        if item.get("Format") == "HDF":
            path, name = self._location(item)
            with h5py.File(path, "r") as file:
                within_limit(file[name].size if not part else 0, "values")
                return np.asarray(file[name][part])
        shape = [int(size) for size in item.attrib["Dimensions"].split()]
        number = item.get("NumberType", item.get("DataType", "Float"))
        letter = {"Float": "f", "Int": "i", "UInt": "u", "Char": "i", "UChar": "u"}[number]
        if item.get("Format") == "Binary":
            order = {"Big": ">", "Little": "<"}.get(item.get("Endian", ""), "=")
            size = "1" if "Char" in number else item.get("Precision", "4")
            path, offset = self._location(item)[0], int(item.get("Seek", 0))
            values = np.fromfile(path, order + letter + size, math.prod(shape), offset=offset)
        else:
            values = np.array((item.text or "").split(), letter + "8")
        return values.reshape(shape)[part]

    def _location(self, item: Element) -> tuple[Path, str]:
        text = (item.text or "").strip()
        file, name = text.rsplit(":", 1) if item.get("Format") == "HDF" else (text, "")
        return beside(Path(item.get("in", self.path)), file), name

    def _included(self, node: Element) -> list[Element]:
        if not node.tag.endswith("}include"):
            return [node]
        pointer = node.get("xpointer", "").removeprefix("xpointer(").removesuffix(")")
        if not node.get("href"):
            return self._select(pointer)
        other = Document(beside(self.path, node.attrib["href"]))
        self.files += other.files
        for item in other.root.iter("DataItem"):
            item.attrib.setdefault("in", str(other.path))
        return other._select(pointer) if pointer else [other.root]

    def _select(self, xpath: str) -> list[Element]:
        """The part of XPath that XDMF writers use: ElementTree's, and `*[self::A or self::B]`."""
        if xpath not in self._selected:
            steps = re.sub(r"\*\[self::.*\]$", "*", xpath.strip())
            tags = re.findall(r"self::(\w+)", xpath)
            found = [n for n in self._top.findall("." + steps) if not tags or n.tag in tags]
            if not found:
                raise InputError(f"it refers to {xpath}, which it lacks. Export it again.")
            self._selected[xpath] = found
        return self._selected[xpath]
