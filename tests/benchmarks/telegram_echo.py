"""A bare python-telegram-bot handler that answers with fixed text: what botcmds is measured against."""

import os

from telegram.ext import Application, CommandHandler


async def answer(update, context):
    await update.message.reply_text("status")


if __name__ == "__main__":
    root, token = os.environ["BOTCMDS_TELEGRAM_API_ROOT"], os.environ["BOTCMDS_TELEGRAM_TOKEN"]
    application = Application.builder().token(token).base_url(f"{root}/bot").build()
    application.add_handler(CommandHandler("session", answer))
    application.run_polling()
