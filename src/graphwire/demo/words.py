"""What the assistant says itself, in the language of the question."""

import re
from typing import Literal

from graphwire.demo.search import HAN

Language = Literal["en", "zh"]

_PHRASES = {
    "searching": ("Searching the FAQ", "正在检索常见问题"),
    "found": ("Matching articles: {}", "找到 {} 篇相关文章"),
    "checking": ("Checking the request", "正在审核请求"),
    "safe": ("No approval needed", "无需审批"),
    "confirm": ("Closing an account cannot be undone. Go ahead?", "账户注销后无法恢复。是否继续？"),
    "approved": ("Approved", "已批准"),
    "rejected": ("Rejected", "已拒绝"),
    "kept": ("Understood. Your account stays open, and nothing was changed.", "好的，您的账户保持不变。"),
    "writing": ("Writing with {}", "正在用 {} 生成回答"),
    "written": ("Written with {}", "已用 {} 生成回答"),
    "offline": ("the offline extractive model, which only quotes", "离线摘录模型（只引用原文）"),
    "unknown": (
        "I could not find that in the FAQ. Try asking about returns, shipping, payment or your account.",
        "常见问题中没有找到相关内容。您可以问我退货、配送、付款或账户方面的问题。",
    ),
    "order": ("Order {}", "订单 {}"),
    "no_record": ("The {} desk has no record of order {}.", "{}部门没有订单 {} 的记录。"),
    "shipping": ("shipping", "物流"),
    "billing": ("billing", "财务"),
    "asking": ("Asking the {} desk", "正在询问{}部门"),
    "asked": ("The {} desk replied", "{}部门已答复"),
    "filing": (
        "Filing the claim (this step of the demo always fails)",
        "正在提交申请（演示中此步骤必定失败）",
    ),
}


def language_of(text: str) -> Language:
    return "zh" if re.search(f"[{HAN}]", text) else "en"


def phrase(name: str, language: Language, *values: object) -> str:
    english, chinese = _PHRASES[name]
    return (chinese if language == "zh" else english).format(*values)
