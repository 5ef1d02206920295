import asyncio

from hypothesis import given
from hypothesis import strategies as st

from graphwire import Token
from graphwire.runs.feed import Chunk, Feed
from graphwire.store import frames


@given(st.lists(st.lists(st.sampled_from([1, 50, 70_000]), min_size=1, max_size=3), max_size=20))
def test_a_feed_gives_exactly_the_next_events_or_sends_the_reader_to_the_store(sizes):
    async def check():
        feed, events = Feed(0, None), []
        for batch in sizes:
            after = len(events)
            events += [Token("x" * size, f"m{after}", "n") for size in batch]
            feed.publish(Chunk(after, len(events), frames.encode(events[after:], after), False))
            assert (feed.following(after) is None) == (max(batch) > 50)
        for after in range(len(events)):
            if chunk := feed.following(after):
                assert chunk.last > after
                assert chunk.frames == frames.encode(events[after : chunk.last], after)

    asyncio.run(check())
