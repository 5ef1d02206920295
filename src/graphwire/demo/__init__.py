"""A support assistant for a made-up shop. It needs no key and no network."""

import os

from graphwire.demo.assistant import build

MODEL_VARIABLE = "GRAPHWIRE_DEMO_MODEL"

QUESTIONS = {
    # An answer, a pause for approval, two parallel look-ups, and a failure.
    "en": (
        "How long do I have to return an item?",
        "Please close my account.",
        "Where is order A1001, and was I charged?",
        "File a warranty claim for my kettle.",
    ),
    "zh": (
        "退货期限是多久？",
        "请帮我注销账户。",
        "订单 A1001 到哪了，扣款了吗？",
        "帮我的水壶提交保修申请。",
    ),
}

graph = build(os.environ.get(MODEL_VARIABLE))

__all__ = ["MODEL_VARIABLE", "QUESTIONS", "build", "graph"]
