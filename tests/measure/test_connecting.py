"""The sender against servers that follow a script of bytes: HTTP, time limits, kept connections and receive times."""

import asyncio
import gzip
import socket
import struct
import time

import pytest

from enginebench.measure.client import sender as sender_module
from enginebench.measure.client.connection import Connection
from enginebench.measure.client_error import ttft_error_ms
from enginebench.measure.summary import ttft_ms
from tests.support.wire import ANSWER, LAST, STREAM, TOKEN, WHOLE, Wire, chunked, on_the_wire, record

PLAIN = b"HTTP/1.1 200 OK\r\n\r\n"
PACKED = gzip.compress(ANSWER)


@pytest.mark.parametrize(
    ("reply", "kind", "detail"),
    [
        (WHOLE, None, ""),
        (PLAIN + ANSWER, None, ""),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + WHOLE, None, ""),
        (b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + PACKED, None, ""),
        (b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + ANSWER, "malformed", "decompressed"),
        (b"", "connection", "closed the connection"),
        (b"SSH-2.0-OpenSSH\r\n", "connection", "not valid HTTP"),
        (b"HTTP/1.1 200 OK\r\nX: " + b"x" * 200_000, "connection", "headers are longer"),
        (STREAM + chunked(ANSWER), "cut_short", "middle of the answer"),
        (STREAM + chunked(TOKEN) + b"oops\r\n", "cut_short", "not valid HTTP"),
        (PLAIN + TOKEN, "cut_short", "no finish reason"),
        (b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n", "http_307", "Moved"),
        (b"HTTP/1.1 503 X\r\nContent-Length: 99\r\n\r\nbusy", "http_503", "busy"),
        (PLAIN + TOKEN * 11_000, "endless", "far past"),
    ],
    ids=lambda value: str(value)[:30],
)
@on_the_wire
async def test_each_reply_is_an_answer_or_a_failure_with_its_cause(reply, kind, detail):
    async with Wire() as wire:
        sending, peer = await wire.begin()
        await peer.write(reply)
        peer.close()
        found = await sending
    assert found.error_kind == kind and detail in (found.error or "")
    assert kind or found.answer == "ab"


@on_the_wire
async def test_a_response_may_be_cut_at_any_byte():
    async with Wire() as wire:
        sending, peer = await wire.begin()
        for index in range(len(WHOLE)):
            await peer.write(WHOLE[index : index + 1])
            await asyncio.sleep(0)
        assert (await sending).answer == "ab"


@on_the_wire
async def test_a_prompt_larger_than_the_sockets_buffers_arrives_whole():
    payload = bytes(range(256)) * 60_000
    async with Wire() as wire:
        sending, peer = await wire.begin(payload)
        await peer.write(WHOLE)
        assert (await sending).error is None and peer.body == payload


@on_the_wire
async def test_a_refusal_that_comes_before_the_prompt_is_written_is_read():
    async with Wire() as wire:
        sending = wire.send(b"x" * 15_000_000)
        peer = await wire.accept()
        await peer.write(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
        assert (await sending).error_kind == "http_413"


@on_the_wire
async def test_a_port_that_refuses_is_a_failed_connection():
    async with Wire(listening=False) as wire:
        assert (await wire.send()).error_kind == "connection"


@on_the_wire
async def test_the_wait_for_a_server_that_is_slow_to_accept_counts_in_ttft():
    """With a full backlog the kernel drops the SYN, and the client sends it again after a second."""
    async with Wire(backlog=0) as wire:
        first, second = wire.send(), wire.send()
        while not wire.sender._in_flight:  # Both have tried to connect, and one has got through.
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.01)
        for _ in range(2):
            peer = await wire.accept()
            await peer.read_request()
            await peer.write(WHOLE)
        assert max(ttft_ms(await first), ttft_ms(await second)) > 900


@on_the_wire
async def test_cancelling_closes_the_connection_and_keeps_the_times_so_far():
    found = record()
    async with Wire() as wire:
        sending, peer = await wire.begin(into=found)
        await peer.write(STREAM + chunked(TOKEN * 3))
        while not found.chunk_times:
            await asyncio.sleep(0.001)
        sending.cancel()
        assert await peer.read() == b""
    assert (len(found.chunk_times), found.error_kind) == (3, None) and found.ended >= found.chunk_times[-1]


async def keep_writing(peer, data, sending):
    while not sending.done():
        await peer.write(chunked(data))
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("filler", [b": ping\n\n", b"\n", b'data: {"choices": [{"delta": {"content": ""}}]}\n\n'])
@pytest.mark.parametrize("output", [b"", TOKEN], ids=["in the queue", "in the answer"])
@on_the_wire
async def test_bytes_without_output_do_not_put_off_the_stall_limit(output, filler):
    async with Wire(stall_s=0.1, request_s=20) as wire:
        sending, peer = await wire.begin()
        await peer.write(STREAM + chunked(b"\n" + output))
        await keep_writing(peer, filler, sending)
        assert "limits.stall_s" in sending.result().error and wire.sender.stalled


@on_the_wire
async def test_one_silent_request_beside_one_with_output_is_no_stalled_server():
    async with Wire(stall_s=1) as wire:
        silent, _ = await wire.begin()
        talking, peer = await wire.begin()
        await peer.write(STREAM)
        await keep_writing(peer, TOKEN, silent)
        assert "limits.stall_s" in silent.result().error and not wire.sender.stalled
        await peer.write(chunked(LAST) + chunked(b""))
        assert (await talking).error is None


@on_the_wire
async def test_output_does_not_put_off_the_limit_of_the_whole_request():
    async with Wire(request_s=0.5) as wire:
        sending, peer = await wire.begin()
        await peer.write(STREAM)
        await keep_writing(peer, TOKEN, sending)
        assert "limits.request_s" in sending.result().error


async def write_while_the_client_is_held_up(wire, *parts):
    """The record, and the earliest and latest that the server can have written the first part."""
    sending, peer = await wire.begin()
    times = []
    for part in parts:
        times.append(time.monotonic())
        peer.socket.sendall(part)
        times.append(time.monotonic())
        time.sleep(0.1)
    await asyncio.sleep(0.02)
    await peer.write(chunked(LAST) + chunked(b""))
    return await sending, *times[:2]


@on_the_wire
async def test_a_token_that_is_read_late_has_the_time_at_which_it_arrived():
    async with Wire() as wire:
        await wire.stamps_are_on()
        found, earliest, latest = await write_while_the_client_is_held_up(wire, STREAM + chunked(TOKEN))
    assert earliest - 0.001 < found.chunk_times[0] < latest + 0.05 and found.first_delay_s == 0


@pytest.mark.parametrize("later", [TOKEN, b": ping\n\n", b"data: {"])
@on_the_wire
async def test_where_later_bytes_hide_that_time_the_stated_error_covers_the_truth(later):
    async with Wire() as wire:
        rest = chunked(later + b"}\n\n" * (later == b"data: {"))
        found, earliest, latest = await write_while_the_client_is_held_up(wire, STREAM + chunked(TOKEN), rest)
    assert found.chunk_times[0] - ttft_error_ms(found) / 1000 <= latest and earliest <= found.chunk_times[0]
    assert found.first_delay_s > 0.09


@on_the_wire
async def test_without_the_kernels_times_a_late_read_counts_as_error(monkeypatch):
    monkeypatch.setattr("enginebench.measure.client.connection.ask_for_receive_times", lambda _socket: None)
    async with Wire() as wire:
        found, _, latest = await write_while_the_client_is_held_up(wire, STREAM + chunked(TOKEN))
    assert found.chunk_times[0] - found.first_delay_s <= latest < found.chunk_times[0] - 0.09


@on_the_wire
async def test_without_the_kernels_times_a_pause_after_a_read_counts_as_error_of_the_next(monkeypatch):
    monkeypatch.setattr("enginebench.measure.client.connection.ask_for_receive_times", lambda _socket: None)
    written, received = [], Connection.received

    def after_a_pause(connection, data, stamps, _read_at):
        if not written:
            peer.socket.sendall(chunked(TOKEN) + chunked(LAST) + chunked(b""))
            written.append(time.monotonic())
            time.sleep(0.1)
        received(connection, data, stamps, time.monotonic())

    monkeypatch.setattr(Connection, "received", after_a_pause)
    async with Wire() as wire:
        sending, peer = await wire.begin()
        await peer.write(STREAM)
        found = await sending
    assert found.chunk_times[0] - found.first_delay_s <= written[0] < found.chunk_times[0] - 0.09


@on_the_wire
async def test_a_broken_connection_costs_those_that_are_read_with_it_nothing():
    async with Wire() as wire:
        begun = [await wire.begin() for _ in range(6)]
        for number, (_, peer) in enumerate(begun):
            if number % 3 == 1:
                peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                peer.close()
            else:
                peer.socket.sendall(WHOLE)
        found = [await sending for sending, _ in begun]
    assert [each.answer or each.error.partition(":")[0] for each in found] == ["ab", "ConnectionResetError", "ab"] * 2


@on_the_wire
async def test_a_busy_worker_that_no_longer_wakes_for_data_still_reads_every_stream():
    async with Wire() as wire:
        begun = [await wire.begin() for _ in range(140)]
        await asyncio.sleep(0.02)
        for _, peer in begun:
            await peer.write(WHOLE)
        assert [(await sending).answer for sending, _ in begun] == ["ab"] * 140


@pytest.fixture
def far_away(monkeypatch):
    """Makes loopback pass for another machine, to which connections are kept, for as long as a test may take."""
    monkeypatch.setattr("enginebench.measure.client.route.is_loopback", lambda _url: False)
    monkeypatch.setattr(sender_module, "KEPT_S", 600)
    monkeypatch.setattr(sender_module, "CROSSING_S", 600)
    monkeypatch.setenv("no_proxy", "*")


async def kept_connection(wire):
    sending, peer = await wire.begin()
    await peer.write(WHOLE)
    await sending
    return peer


@on_the_wire
async def test_a_connection_is_kept_although_its_last_chunk_comes_after_done(far_away):
    async with Wire() as wire:
        sending, peer = await wire.begin()
        await peer.write(STREAM + chunked(ANSWER + b"data: [DONE]\n\n"))
        await sending
        await peer.write(chunked(b""))
        sending = wire.send()
        await peer.read_request()
        await peer.write(WHOLE)
        assert (await sending).answer == "ab"


@on_the_wire
async def test_a_kept_connection_that_the_server_has_closed_is_not_used(far_away):
    async with Wire() as wire:
        (await kept_connection(wire)).close()
        sending, peer = await wire.begin()
        await peer.write(WHOLE)
        found = await sending
    assert (found.error, found.resent) == (None, False)


@pytest.mark.parametrize(("second_reply", "kind"), [(WHOLE, None), (b"", "connection")], ids=["answer", "close"])
@on_the_wire
async def test_a_request_that_crosses_the_close_is_sent_once_more_and_says_so(far_away, second_reply, kind):
    async with Wire() as wire:
        peer = await kept_connection(wire)
        sending = wire.send()
        await peer.read_request()
        peer.close()
        peer = await wire.accept()
        await peer.read_request()
        await peer.write(second_reply)
        peer.close()
        found = await sending
    assert (found.error_kind, found.resent) == (kind, True)


@pytest.mark.parametrize(("reply", "crossing_s"), [(b"HTTP/1.1 2", 600), (b"", 0)], ids=["begun", "late"])
@on_the_wire
async def test_a_request_that_the_server_took_up_is_never_sent_again(far_away, monkeypatch, reply, crossing_s):
    monkeypatch.setattr(sender_module, "CROSSING_S", crossing_s)
    async with Wire() as wire:
        peer = await kept_connection(wire)
        sending = wire.send()
        await peer.read_request()
        await peer.write(reply)
        peer.close()
        found = await sending
    assert (found.error_kind, found.resent) == ("connection", False)


@on_the_wire
async def test_a_proxy_from_the_environment_gets_the_whole_address_and_its_password(far_away, monkeypatch):
    async with Wire() as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//me:p%40ss@"))
        async with Wire(listening=False, key="secret") as server:
            sending = server.send()
            peer = await proxy.accept()
            await peer.read_request()
            await peer.write(WHOLE)
            assert (await sending).answer == "ab"
    assert peer.head.startswith(f"POST {server.url}/v1/chat/completions HTTP/1.1\r\n")
    assert "\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n" in peer.head
    assert "\r\nAuthorization: Bearer secret\r\n" in peer.head


@pytest.mark.parametrize("reason", ["loopback", "no_proxy"])
@on_the_wire
async def test_the_proxy_is_left_out_for_loopback_and_for_hosts_in_no_proxy(request, monkeypatch, reason):
    if reason == "no_proxy":
        request.getfixturevalue("far_away")
    async with Wire(listening=False) as proxy:
        monkeypatch.setenv("no_proxy", "127.0.0.1" if reason == "no_proxy" else "")
        monkeypatch.setenv("http_proxy", proxy.url)
        async with Wire() as server:
            peer = await kept_connection(server)
    assert peer.head.startswith("POST /v1/chat/completions ")


@on_the_wire
async def test_a_proxy_of_an_unknown_kind_is_named(far_away, monkeypatch):
    async with Wire(listening=False) as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", proxy.url.replace("http", "socks5"))
        async with Wire(listening=False) as server:
            assert "not socks5://" in (await server.send()).error
