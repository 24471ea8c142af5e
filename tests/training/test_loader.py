import multiprocessing

import torch

from copydetect.training import loop, pictures


def test_the_loader_takes_the_cores_that_are_granted_and_none_in_a_daemon(monkeypatch):
    gpu = torch.device("cuda")
    monkeypatch.setattr("os.cpu_count", lambda: 96)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # which joblib treats as it does a container's quota
    assert loop.loader_workers(None, gpu) == 1
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert loop.loader_workers(None, gpu) == loop.loader_workers(4, gpu) == 0


class CacheSizes(torch.utils.data.Dataset):
    def __getitem__(self, _):
        return pictures._cached.cache_info().maxsize


def test_the_loaders_workers_share_one_caches_worth_of_memory():
    options = {"batch_size": None, "sampler": range(2), "num_workers": 2, "worker_init_fn": loop._share_cache}
    assert sum(torch.utils.data.DataLoader(CacheSizes(), **options)) == CacheSizes()[0]
