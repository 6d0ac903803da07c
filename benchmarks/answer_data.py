"""The data of the jobs in `answer_jobs.toml`: the sets that statsmodels bundles, and three that are generated."""

import numpy as np
import pandas as pd
from statsmodels import datasets


def bundled(name: str) -> pd.DataFrame:
    return getattr(datasets, name).load_pandas().data


def tickets() -> pd.DataFrame:
    dice, count = np.random.default_rng(1), 6_000
    team = dice.choice(["billing", "platform", "mobile", "identity"], count, p=[0.35, 0.3, 0.2, 0.15])
    priority = dice.choice(["P1", "P2", "P3"], count, p=[0.08, 0.32, 0.6])
    hours = dice.lognormal(2.2, 0.9, count) * np.where(team == "mobile", 1.7, 1) * np.where(priority == "P1", 0.3, 1)
    return pd.DataFrame(
        {
            "opened": pd.Timestamp("2025-01-01") + pd.to_timedelta(dice.integers(0, 181 * 24, count), "h"),
            "team": team,
            "priority": priority,
            "hours": hours.round(1),
            "reopened": dice.random(count) < np.where(team == "billing", 0.14, 0.06),
            "csat": np.where(dice.random(count) < 0.4, np.clip(5.4 - np.log1p(hours) / 2, 1, 5).round(), np.nan),
        }
    )


def trial() -> pd.DataFrame:
    dice, count = np.random.default_rng(2), 40_000
    arm, device = dice.choice(["control", "new"], count), dice.choice(["phone", "desktop"], count, p=[0.64, 0.36])
    bought = dice.random(count) < 0.041 + 0.009 * ((arm == "new") & (device == "phone")) + 0.015 * (device != "phone")
    spent = (bought * dice.gamma(3, 21, count)).round(2)
    return pd.DataFrame({"arm": arm, "device": device, "bought": bought, "spent": spent})


def calls() -> pd.DataFrame:
    dice, count = np.random.default_rng(3), 20_000
    at = pd.Timestamp("2025-06-11 08:00") + pd.to_timedelta(np.sort(dice.integers(0, 4 * 3600, count)), "s")
    node = dice.choice(["10.140.212.117:9042", "10.140.212.118:9042", "10.140.213.201:9042"], count)
    is_ill = (node == "10.140.213.201:9042") & (at >= "2025-06-11 09:41") & (at < "2025-06-11 10:27")
    ms = (dice.lognormal(3.4, 0.5, count) * np.where(is_ill, 14, 1)).round(1)
    return pd.DataFrame({"at": at, "node": node, "ms": ms, "status": np.where(ms > 600, 504, 200)})
