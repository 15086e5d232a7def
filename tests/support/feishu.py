"""A loopback Feishu: REST and the long connection, for several apps in one tenant."""

import datetime
import ipaddress
import json
import ssl
from dataclasses import replace

from aiohttp import WSMsgType, web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from botcmds.base.chat import Bot
from tests.support.feishu_frames import CONTROL, DATA, Frame
from tests.support.feishu_types import FeishuApp, Message, new_id
from tests.support.loopback import LoopbackServer

GROUP = "oc_team"
CLIENT_CONFIG = {"ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 0, "PingInterval": 120}
MAX_BODY = 30 * 1024


def write_certificate(path):
    """A self-signed certificate for 127.0.0.1, followed by its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    # A TLS context that trusts several looks each up by its name.
    name, day = x509.Name.from_rfc4514_string(f"CN={new_id('loopback')}"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    return path


def ok(data=None, **fields):
    return web.json_response({"code": 0, "msg": "success", "data": data or {}, **fields})


def refuse(code, reason, status=400, **headers):
    return web.json_response({"code": code, "msg": reason}, status=status, headers=headers)


class FeishuServer(LoopbackServer):
    """`GROUP` is owned by the person `founder` and managed by `admin`."""

    def __init__(self, certificate=None):
        self.apps, self.messages, self.files, self._by_uuid = {}, {}, {}, {}
        self.certificate, self.topic_groups = certificate, set()

    async def __aenter__(self):
        await super().__aenter__()
        if self.certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(self.certificate)
            await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=tls).start()
            self.url = f"https://127.0.0.1:{self._runner.addresses[-1][1]}"
        return self

    def add_app(self, name):
        app = FeishuApp(name)
        self.apps[app.app_id] = app
        return app

    def credentials(self, app, account="default"):
        return Bot("feishu", account, app.secret, app.app_id, self.url)

    def env(self, app):
        """The variables that make `app` a companion."""
        values = {"APP_ID": app.app_id, "APP_SECRET": app.secret, "DOMAIN": self.url}
        return {f"BOTCMDS_FEISHU_{name}": value for name, value in values.items()}

    async def say(self, app, text, chat=GROUP, person="owner", *, kind="text", mentions=None, **threading):
        """`chat` may be `dm`. In a group the app is mentioned first, unless `mentions` is given."""
        if mentions is None and chat != "dm":
            text, mentions = f"@_user_1 {text}", [app.name]
        content = json.dumps({"text": text} if kind == "text" else text)
        chat_id = app.dm(person) if chat == "dm" else chat
        message = Message(chat_id, kind, content, person, mentions=tuple(mentions or ()), **threading)
        self.messages[message.id] = message
        await self.deliver(app, message)
        return message

    def post(self, text, chat=GROUP, person="owner", **fields):
        """A message that no app is told of."""
        message = Message(chat, "text", json.dumps({"text": text}), person, **fields)
        self.messages[message.id] = message
        return message

    def open_topic(self, chat=GROUP):
        """The threading fields of a message in a new topic."""
        root = self.post("A topic", chat, thread_id=new_id("omt"))
        return {"root_id": root.id, "parent_id": root.id, "thread_id": root.thread_id}

    async def deliver(self, app, message, *, chat_type=None, parts=1):
        bots = {other.name for other in self.apps.values()}
        mentions = [
            {
                **mention,
                "id": app.ids(mention["name"]),
                "mentioned_type": "bot" if mention["name"] in bots else "user",
            }
            for mention in self._mentions(message)
        ]
        fields = {
            "chat_type": chat_type or ("p2p" if message.is_dm else "group"),
            "message_type": message.kind,
            "content": message.content,
            **({"mentions": mentions} if mentions else {}),
        }
        sender = {
            "sender_id": app.ids(message.author),
            "sender_type": "app" if message.author in bots else "user",
        }
        event = {"sender": sender, "message": message.fields() | fields}
        await self.push(app, "im.message.receive_v1", event, parts=parts)

    async def press(self, app, card, command, person="owner"):
        event = {
            "operator": app.ids(person),
            "token": new_id("c"),
            "action": {"tag": "button", "value": card.buttons[command]},
            "host": "im_message",
            "context": {"open_message_id": card.id, "open_chat_id": card.chat_id},
        }
        await self.push(app, "card.action.trigger", event)

    async def push(self, app, kind, event, *, parts=1):
        header = {"event_id": new_id("e"), "event_type": kind, "app_id": app.app_id, "tenant_key": "tenant"}
        self.last_event = json.dumps({"schema": "2.0", "header": header, "event": event}).encode()
        await self.send_event(app, self.last_event, parts)

    async def send_event(self, app, payload, parts=1):
        headers = {"type": "event", "message_id": new_id("f"), "trace_id": "trace", "sum": str(parts)}
        size = -(-len(payload) // parts)
        for part in range(parts):
            frame = Frame(DATA, headers | {"seq": str(part)}, payload[part * size : (part + 1) * size])
            await app.sockets[-1].send_bytes(frame.encode())

    async def connected(self, app, timeout=60):
        if not app.sockets:
            await app.connections.wait_for(since=len(app.connections), timeout=timeout)

    async def drop(self, app):
        while app.sockets:
            await app.sockets.pop().close()

    def routes(self):
        send, messages = "im:message:send_as_bot", "/open-apis/im/v1/messages"
        own, manage = "/open-apis/application/v6/applications/{id}", "application:application:self_manage"
        api = [
            ("GET", "/open-apis/bot/v3/info", None, self._bot_info),
            ("POST", "/open-apis/bot/v1/openclaw_bot/ping", None, self._ping),
            ("GET", "/open-apis/application/v6/scopes", None, self._scopes),
            ("GET", own, manage, self._application),
            ("GET", own + "/app_versions/oav_1", manage, self._version),
            ("GET", "/open-apis/contact/v3/scopes", "contact:contact.base:readonly", self._contacts),
            ("GET", "/open-apis/contact/v3/users/{id}", "contact:contact.base:readonly", self._user),
            ("GET", "/open-apis/im/v1/chats/{id}", "im:chat:readonly", self._chat),
            ("POST", "/open-apis/im/v1/files", "im:resource", self._upload),
            ("GET", messages + "/{id}", "im:message:readonly", self._message),
            ("PATCH", messages + "/{id}", send, self._patch),
            ("POST", messages + "/{id}/reply", send, self._send),
            ("POST", messages, send, self._send),
            ("*", "/open-apis/{rest:.*}", None, self._unknown),
        ]
        return [
            web.post("/open-apis/auth/v3/tenant_access_token/internal", self._token),
            web.post("/callback/ws/endpoint", self._endpoint),
            web.get("/ws/{app}", self._socket),
            *(web.route(method, path, self._guarded(scope, handler)) for method, path, scope, handler in api),
        ]

    def _guarded(self, scope, handler):
        async def guarded(request):
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            app = next((app for app in self.apps.values() if app.token == token), None)
            if app is None:
                return refuse(99991663, "Invalid access token for authorization.")
            app.calls.append(f"{request.method} {request.path}")
            if scope and scope not in app.scopes:
                return refuse(99991672, f"Access denied. One of the following scopes is required: [{scope}].")
            return await handler(app, request)

        return guarded

    def _login(self, app_id, secret):
        app = self.apps.get(app_id)
        return app if app and app.secret == secret else None

    async def _token(self, request):
        body = await request.json()
        app = self._login(body["app_id"], body["app_secret"])
        return (
            ok(tenant_access_token=app.token, expire=7200)
            if app
            else refuse(10014, "app secret invalid", 200)
        )

    async def _endpoint(self, request):
        body = await request.json()
        if not (app := self._login(body["AppID"], body["AppSecret"])):
            return refuse(1000040345, "app_id or app_secret is invalid", 200)
        url = (
            f"{self.url.replace('http', 'ws')}/ws/{app.app_id}?device_id=1&service_id=1&ticket=secret-ticket"
        )
        return ok({"URL": url, "ClientConfig": CLIENT_CONFIG})

    async def _socket(self, request):
        app, socket = self.apps[request.match_info["app"]], web.WebSocketResponse()
        await socket.prepare(request)
        app.sockets.append(socket)
        app.connections.append(socket)
        try:
            async for received in socket:
                assert received.type is WSMsgType.BINARY
                frame = Frame.decode(received.data)
                if frame.method == DATA:
                    app.acks.append(json.loads(frame.payload))
                else:
                    app.calls.append(frame.headers["type"])
                    await socket.send_bytes(
                        Frame(CONTROL, {"type": "pong"}, json.dumps(CLIENT_CONFIG).encode()).encode()
                    )
        finally:
            app.sockets[:] = [other for other in app.sockets if other is not socket]
        return socket

    async def _unknown(self, app, request):
        return refuse(404, "not served here", 200)

    async def _application(self, app, request):
        return ok({"app": {"app_id": app.app_id, "online_version_id": "oav_1"}})

    async def _version(self, app, request):
        return ok({"app_version": {"version_id": "oav_1", "remark": {"visibility": app.visibility}}})

    async def _contacts(self, app, request):
        return ok({"user_ids": [app.open_id(person) for person in app.contacts], "has_more": False})

    async def _bot_info(self, app, request):
        if not app.is_published:
            return refuse(11205, "app do not have bot")
        return ok(bot={"app_name": app.name, "open_id": app.open_id(app.name), "activate_status": 2})

    async def _ping(self, app, request):
        return ok({"pingBotInfo": {"botID": app.open_id(app.name), "botName": app.name}})

    async def _scopes(self, app, request):
        return ok({"scopes": [{"scope_name": scope, "grant_status": 1} for scope in app.scopes]})

    async def _user(self, app, request):
        asked, kind = request.match_info["id"], request.query.get("user_id_type", "open_id")
        person = asked.rpartition("_")[2]
        if app.ids(person)[kind] != asked:
            return refuse(99992361, "open_id cross app")
        return ok({"user": {**app.ids(person), "name": person}})

    async def _chat(self, app, request):
        if request.match_info["id"].startswith("oc_dm_"):
            return ok({"chat_mode": "p2p"})
        admins = {"owner_id": app.open_id("founder"), "user_manager_id_list": [app.open_id("admin")]}
        mode = "topic" if request.match_info["id"] in self.topic_groups else "group"
        return ok({"name": "Team", "chat_mode": mode, "chat_type": "private", **admins})

    async def _upload(self, app, request):
        form, key = await request.post(), new_id("file")
        assert form["file_type"] == "stream"
        with form["file"].file as file:
            self.files[key] = (form["file_name"], file.read())
        return ok({"file_key": key})

    def _mentions(self, message):
        return [{"key": f"@_user_{number}", "name": name} for number, name in enumerate(message.mentions, 1)]

    async def _message(self, app, request):
        if not (message := self.messages.get(request.match_info["id"])):
            return refuse(99992354, "invalid open_message_id")
        item = {
            "msg_type": message.kind,
            "body": {} if message.recalled else {"content": message.content},
            "sender": {"id": app.open_id(message.author), "id_type": "open_id", "sender_type": "user"},
            "mentions": [
                {**m, "id": app.open_id(m["name"]), "id_type": "open_id"} for m in self._mentions(message)
            ],
        }
        return ok({"items": [message.fields() | item]})

    async def _patch(self, app, request):
        card = self.messages[request.match_info["id"]]
        if card.author != app.name or not json.loads(card.content)["config"]["update_multi"]:
            return refuse(230001, "this card cannot be updated")
        card = self.messages[card.id] = replace(card, content=(await request.json())["content"], is_edit=True)
        app.sent.append(card)
        return ok()

    async def _send(self, app, request):
        if app.faults:
            status = app.faults.pop(0)
            return refuse(
                99991400 if status == 429 else 2200, "try later", status, **{"x-ogw-ratelimit-reset": "0"}
            )
        body = await request.json()
        if len(await request.read()) > MAX_BODY:
            return refuse(230025, "The length of the message content reaches its limit.")
        if body.get("uuid") in self._by_uuid:
            return ok(self._by_uuid[body["uuid"]].fields())
        message = Message(body.get("receive_id", ""), body["msg_type"], body["content"], app.name)
        if parent := self.messages.get(request.match_info.get("id")):
            if parent.recalled:
                return refuse(230011, "The message was withdrawn.")
            if body.get("reply_in_thread") and not parent.thread_id:
                parent.thread_id = new_id("omt")
            message.chat_id, message.thread_id = parent.chat_id, parent.thread_id
            message.root_id = parent.root_id or parent.id
            message.parent_id = message.root_id if message.thread_id else parent.id
        elif request.query.get("receive_id_type") == "open_id":
            if not (person := app.person(message.chat_id)):
                return refuse(99992361, "open_id cross app")
            message.chat_id = app.dm(person)
        if not message.chat_id.startswith("oc_") or (
            message.is_dm and not message.chat_id.startswith(app.dm(""))
        ):
            return refuse(230002, "Bot/User can NOT be out of the chat.")
        if message.kind == "file":
            message.file = self.files[json.loads(message.content)["file_key"]]
        self.messages[message.id] = self._by_uuid[body.get("uuid", message.id)] = message
        app.sent.append(message)
        return ok(message.fields())
