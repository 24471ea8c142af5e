import numpy as np

from copydetect.photos import decode
from copydetect.release import Encoder
from pipelines.gating.embedded import EmbeddingOnce


def test_a_reference_is_embedded_once_by_each_encoder_and_a_query_always(starter, rival, scenes, tmp_path, monkeypatch):
    photos = [decode(scenes / "scene0.jpg"), decode(np.zeros((99, 99), np.uint8)), decode(scenes / "scene1.jpg")]
    # In the batches that it will meet: a vector's last bit depends on the batch.
    expected = [one.to_bytes() for batch in (photos[:1], photos[1:]) for one in starter.describe(batch)]
    embedded, describe = [], Encoder.describe
    monkeypatch.setattr(Encoder, "describe", lambda *given, **how: embedded.extend(given[1]) or describe(*given, **how))

    def work(release, some, **how):
        embedded.clear()
        return [one.to_bytes() for one in EmbeddingOnce(release, tmp_path).describe(some, **how)], len(embedded)

    assert work(starter, photos[1:]) == (expected[1:], 2)
    assert work(starter, photos) == (expected, 1)
    assert work(starter, photos) == (expected, 0)
    assert work(starter, photos, query=True)[1] == work(rival, photos)[1] == 3
