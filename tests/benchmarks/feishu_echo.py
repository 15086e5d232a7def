"""A bare lark-oapi bot that answers every message with fixed text: the floor for the status benchmark."""

import json
import os

import lark_oapi as lark
from lark_oapi.api.im.v1 import ReplyMessageRequest, ReplyMessageRequestBody


def main():
    app_id, secret, domain = (
        os.environ[f"BOTCMDS_FEISHU_{name}"] for name in ("APP_ID", "APP_SECRET", "DOMAIN")
    )
    client = lark.Client.builder().app_id(app_id).app_secret(secret).domain(domain).build()

    def answer(received):
        body = ReplyMessageRequestBody.builder().msg_type("text").content(json.dumps({"text": "echo"}))
        request = ReplyMessageRequest.builder().message_id(received.event.message.message_id)
        client.im.v1.message.reply(request.request_body(body.build()).build())

    handler = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(answer).build()
    lark.ws.Client(app_id, secret, lark.LogLevel.ERROR, handler, domain).start()


if __name__ == "__main__":
    main()
