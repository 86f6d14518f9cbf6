"""A shop on the official SDK. It notes each refund in the file named first, and serves HTTP on a port named second."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("shop", log_level="ERROR")


class Order(BaseModel):
    order_id: str
    amount_cents: int


class Note(BaseModel):
    text: str


def ask_for_note() -> Elicit[Note]:
    return Elicit("Why?", Note)


@server.tool()
def lookup_order(order_id: str) -> Order:
    return Order(order_id=order_id, amount_cents=5000)


@server.tool()
def issue_refund(order_id: str, amount_cents: int, note: Annotated[Note, Resolve(ask_for_note)]) -> str:
    with open(sys.argv[1], "a", encoding="utf-8") as refunds:
        print(order_id, amount_cents, note.text, file=refunds)
    if order_id == "slow":
        raise TimeoutError("the bank timed out")
    return "refunded"


if len(sys.argv) > 2:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
