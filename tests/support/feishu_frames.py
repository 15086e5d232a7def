"""The protobuf frame of Feishu's long connection, written without the SDK that it tests."""

from dataclasses import dataclass, field

CONTROL, DATA = 0, 1


def _varint(number):
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + _varint(rest) if rest else bytes([low])


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _fields(data):
    stream = iter(data)

    def varint(byte):
        return byte & 0x7F | (varint(next(stream)) << 7 if byte & 0x80 else 0)

    for byte in stream:
        tag, value = varint(byte), varint(next(stream))
        yield tag >> 3, bytes(next(stream) for _ in range(value)) if tag & 7 == 2 else value


@dataclass
class Frame:
    method: int = CONTROL
    headers: dict = field(default_factory=dict)
    payload: bytes = b""

    def encode(self):
        headers = [_field(1, key.encode()) + _field(2, value.encode()) for key, value in self.headers.items()]
        fields = [(1, 0), (2, 0), (3, 1), (4, self.method), *((5, h) for h in headers), (8, self.payload)]
        return b"".join(_field(*pair) for pair in fields)

    @classmethod
    def decode(cls, data):
        fields = list(_fields(data))
        headers = [dict(_fields(value)) for number, value in fields if number == 5]
        last = dict(fields)
        return cls(last[4], {h[1].decode(): h[2].decode() for h in headers}, last.get(8, b""))
