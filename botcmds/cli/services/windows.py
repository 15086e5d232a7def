"""A scheduled task, for Windows."""

import subprocess
from pathlib import Path, PureWindowsPath
from xml.sax.saxutils import escape

from botcmds.cli.services.service import MARK, Service

# The scheduler does not restart a program that has ended, so a trigger tries each minute.
_TASK = """<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{mark}</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


class WindowsTask(Service):
    @property
    def path(self) -> Path:
        return self.home / "task.xml"

    def definition(self) -> bytes:
        program, *arguments = self.arguments
        values = {
            "user": "\\".join(filter(None, map(self.env.get, ("USERDOMAIN", "USERNAME")))),
            "program": f'"{PureWindowsPath(program).with_name("pythonw.exe")}"',  # It opens no window.
            "arguments": subprocess.list2cmdline(arguments),
        }
        return _TASK.format(mark=MARK, **{key: escape(text) for key, text in values.items()}).encode("utf-16")

    def is_usable(self) -> bool:
        return self._succeeds("schtasks", "/Query")

    def is_installed(self) -> bool:
        return self.path.is_file()

    def is_handmade(self) -> bool:
        return not self.is_installed() and self._exists()

    def _exists(self) -> bool:
        return self._succeeds("schtasks", "/Query", "/TN", self.name)

    def _start(self) -> None:
        self._succeeds("schtasks", "/End", "/TN", self.name)
        self._call("schtasks", "/Create", "/F", "/TN", self.name, "/XML", str(self.path))
        self._call("schtasks", "/Run", "/TN", self.name)

    def _stop(self) -> None:
        if self._exists():
            self._succeeds("schtasks", "/End", "/TN", self.name)
            self._call("schtasks", "/Delete", "/F", "/TN", self.name)
