"""An undirected graph as GEXF and as GraphML.

The files are written a column at a time. NetworkX builds an XML element for every attribute,
which takes longer than finding the graph. A null is an attribute that is left out.
"""

import pyarrow as pa
import pyarrow.compute as pc

_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_ENDS = ("source", "target")


def gexf(nodes: pa.Table, edges: pa.Table) -> bytes:
    """The first column of `nodes` names them, and `edges` has source, target and weight."""
    name = nodes.column(0)
    described = {
        "node": _attributes(nodes, nodes.column_names[0]),
        "edge": _attributes(edges, *_ENDS, "weight"),
    }

    def values(table: pa.Table, kind: str) -> list[pa.Array]:
        return [
            _joined(f'<attvalue for="{key}" value="', _text(table[key]), '"/>')
            for key in described[kind]
        ]

    parts = [_DECLARATION, '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n']
    parts.append('<graph defaultedgetype="undirected" mode="static">\n')
    for kind, types in described.items():
        declared = (f'<attribute id="{k}" title="{k}" type="{t}"/>' for k, t in types.items())
        parts.append(f'<attributes class="{kind}" mode="static">{"".join(declared)}</attributes>\n')
    node = _opening("node", id=name, label=name)
    ends = {key: edges[key] for key in (*_ENDS, "weight")}
    edge = _opening("edge", id=pa.array(range(len(edges)), pa.int64()), **ends)
    for kind, table, opening in (("node", nodes, node), ("edge", edges, edge)):
        body = _lines(opening, "<attvalues>", *values(table, kind), f"</attvalues></{kind}>")
        parts.append(f"<{kind}s>\n{body}</{kind}s>\n")
    return "".join([*parts, "</graph>\n</gexf>\n"]).encode()


def graphml(nodes: pa.Table, edges: pa.Table) -> bytes:
    """The first column of `nodes` names them, and `edges` has source and target."""
    described = {
        "node": _attributes(nodes, nodes.column_names[0]),
        "edge": _attributes(edges, *_ENDS),
    }
    parts = [_DECLARATION, '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n']
    for kind, types in described.items():
        for key, type_name in types.items():
            parts.append(
                f'<key id="{key}" for="{kind}" attr.name="{key}" attr.type="{type_name}"/>'
            )
    parts.append('\n<graph edgedefault="undirected">\n')
    node = _opening("node", id=nodes.column(0))
    edge = _opening("edge", **{key: edges[key] for key in _ENDS})
    for kind, table, opening in (("node", nodes, node), ("edge", edges, edge)):
        values = (_joined(f'<data key="{k}">', _text(table[k]), "</data>") for k in described[kind])
        parts.append(_lines(opening, *values, f"</{kind}>"))
    return "".join([*parts, "</graph>\n</graphml>\n"]).encode()


def _attributes(table: pa.Table, *but: str) -> dict[str, str]:
    """The XML type of each other column that has a value."""
    types = {pa.int64(): "long", pa.float64(): "double", pa.string(): "string"}
    return {
        name: types[table[name].type]
        for name in table.column_names
        if name not in but and table[name].null_count < len(table)
    }


def _text(values: pa.Array) -> pa.Array:
    if not pa.types.is_string(values.type):
        return values.cast(pa.string())
    for sign, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;")):
        values = pc.replace_substring(values, sign, entity)
    return values


def _opening(element: str, **attributes: pa.Array) -> pa.Array:
    written = (_joined(f' {key}="', _text(values), '"') for key, values in attributes.items())
    return _joined(f"<{element}", *written, ">")


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _lines(*parts: str | pa.Array) -> str:
    return "".join(pc.binary_join_element_wise(*parts, "\n", "", null_handling="skip").to_pylist())
