"""Uses all that the first server in ~/servers.json offers, through the official Python SDK, and prints the answers."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client import oauth
from mcp.client.auth.extensions.client_credentials import SignedJWTParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

Server = dict[str, Any]


def choose_auth(server: Server) -> httpx2.Auth | None:
    client_id, secret = server.get("client_id"), server.get("client_secret")
    if "issuer" in server:
        signer = None
        if "signing_key" in server:
            key = Path(server["signing_key"]).read_text()
            claims = SignedJWTParameters(issuer=client_id, subject=client_id, signing_key=key, signing_algorithm="ES256")
            signer = claims.create_assertion_provider()
        return oauth.ClientCredentialsAuth(
            server["url"],
            issuer=server["issuer"],
            client_id=client_id,
            client_secret=secret,
            assertion_provider=signer,
            scopes=[],
        )
    if "signs_in" in server:
        return oauth.BrowserAuth("Python SDK", client_metadata_url=server.get("client_metadata_url"))
    return None


def connect(server: Server) -> Client:
    if server["type"] == "stdio":
        return Client(StdioServerParameters(command=server["command"]))
    if server["type"] == "sse":
        return Client(sse_client(server["url"], auth=choose_auth(server)), mode="legacy")
    return Client(streamable_http_client(server["url"], http_client=httpx2.AsyncClient(auth=choose_auth(server))))


async def every(list_page: Callable[..., Awaitable[Any]], member: str) -> AsyncIterator[Any]:
    cursor = None
    while True:
        page = await list_page(cursor=cursor)
        for item in getattr(page, member):
            yield item
        if (cursor := page.next_cursor) is None:
            return


async def main() -> None:
    server: Server = next(iter(json.loads((Path.home() / "servers.json").read_text()).values()))
    async with connect(server) as client:
        async for tool in every(client.list_tools, "tools"):
            print((await client.call_tool(tool.name, {"text": "héllo"})).model_dump_json())
        if client.server_capabilities.resources:
            async for resource in every(client.list_resources, "resources"):
                print((await client.read_resource(resource.uri)).model_dump_json())
        if client.server_capabilities.prompts:
            async for prompt in every(client.list_prompts, "prompts"):
                print((await client.get_prompt(prompt.name)).model_dump_json())


asyncio.run(main())
