"""An automation that sends word of each refused release.

Run `python notify.py slack-webhook/NAME` once, with the slug of any notification block.
"""

import sys

from prefect.automations import Automation
from prefect.blocks.core import Block
from prefect.events.actions import SendNotification
from prefect.events.schemas.automations import EventTrigger


def notify_of_refusals(block_slug: str) -> Automation:
    block = Block.load(block_slug)
    automation = Automation(
        name="Tell of refused releases",
        trigger=EventTrigger(
            expect={"synth.release.refused"}, match={"prefect.resource.id": "synth.table.*"}
        ),
        actions=[
            SendNotification(
                block_document_id=block._block_document_id,  # type: ignore[union-attr]
                subject="The release of {{ event.resource.name }} was refused",
                body="{{ event.payload.reason }}",
            )
        ],
    )
    automation.create()
    return automation


if __name__ == "__main__":
    notify_of_refusals(sys.argv[1])
