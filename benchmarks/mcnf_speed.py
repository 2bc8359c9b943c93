"""MCNF intervals against 1,000 passes of ordinary Monte Carlo dropout, on Protein's test rows and one core.

python -m benchmarks.mcnf_speed
"""

import torch
from torch import Tensor, nn

from benchmarks.harness import best_time
from molnf.studies.settings import Settings
from molnf.uq.baselines import MEDIAN, make_method

QUANTILES = torch.tensor([0.05, 0.5, 0.95])


@torch.no_grad()
def ordinary_dropout(net: nn.Module, x: Tensor, passes: int = 1000) -> Tensor:
    for module in net.modules():
        module.training = isinstance(module, nn.Dropout)
    draws = [torch.stack([net(rows)[:, MEDIAN] for _ in range(passes)]) for rows in x.split(1024)]
    net.eval()
    return torch.cat(draws, 1).quantile(QUANTILES, dim=0)


def main() -> None:
    torch.set_num_threads(1)
    settings = Settings()
    split = settings.split("protein", run=0)
    held_out, train, x = split.train[::5], split.train[torch.arange(len(split.train)) % 5 > 0], split.test.x
    (net,) = settings.base_learner(train).fit([train])
    mcnf = make_method("mcnf", net).fit(held_out.x, held_out.y)

    def ours(rows: Tensor) -> object:
        prediction = mcnf.predict(rows)
        return prediction.interval(0.9), prediction.median

    fast, slow = best_time(lambda: ours(x), 5), best_time(lambda: ordinary_dropout(net, x), 2)
    print(f"MCNF, 50 passes included: {fast / len(x) * 1e6:.0f} µs a row")
    print(f"1,000 passes of dropout: {slow / len(x) * 1e6:.0f} µs a row, {slow / fast:.1f} times as long")


if __name__ == "__main__":
    main()
