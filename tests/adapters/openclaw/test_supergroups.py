from botcmds.adapters.openclaw.client import call
from botcmds.base.chat import Chat
from tests.support.home import OWNER
from tests.support.telegram import TelegramServer


async def test_a_group_keeps_its_pins_as_a_supergroup_with_the_bridge_alone(home, endpoint):
    async with TelegramServer() as telegram:
        bot = telegram.add_bot("assistant_bot")
        home.configure(channels={"telegram": {"botToken": bot.token, "apiRoot": telegram.url}})
        await home.say("/remember We meet on Fridays", Chat("telegram", "-456", True))

        async def notes(chat):
            key = f"agent:main:telegram:group:{chat}"
            message = {"channel": "telegram", "from": f"telegram:group:{chat}", "senderId": OWNER}
            return (await call(endpoint, "/notes", {"sessionKey": key, "message": message}, 60))["text"]

        assert await notes("-100999") == ""
        bot.fail("getChatAdministrators", 400, migrate_to_chat_id=-100456)
        assert "We meet on Fridays" in await notes("-100456")
