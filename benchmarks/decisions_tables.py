"""The tables of benchmarks.decisions. A reading is a value, low, high, truth and label count."""

import numpy as np

from fewlabels.simulation.summary import mean_and_error


def show(done, batch):
    intervals(done)
    saving(done.get("difference", []))
    gates(done, batch)
    forecasts(done)
    seconds = {name: round(sum(s["cpu_seconds"] for s in runs)) for name, runs in done.items()}
    print(f"\nCPU seconds: {sum(seconds.values())} {seconds}")


def table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")


def percent(by_study):
    mean, error = mean_and_error(np.asarray(by_study, float))
    return f"{100 * mean:.1f} ± {100 * error:.1f}"


def intervals(done):
    rows = []
    for name, studies in done.items():
        for what in sorted(set(studies[0].get("intervals", ())) - {"random"}):
            _, low, high, truth, n = np.array([s["intervals"][what] for s in studies]).T
            covered = np.where(np.isnan(low), np.nan, (low <= truth) & (truth <= high))
            width, fewest = np.nanmean(high - low, axis=1).max(), n.mean(1).min()
            coverage = percent(np.nanmean(covered, axis=0))
            undefined = f"{np.isnan(low).mean():.1%}"
            rows.append([name, what, len(studies), coverage, f"{width:.3f}", f"{fewest:.0f}"])
            rows[-1].append(undefined)
    table(["Case", "What", "Studies", "Coverage %", "Widest", "Fewest labels", "Undefined"], rows)


def saving(studies):
    if studies:
        readings = np.array([s["intervals"]["difference in accuracy"][0] for s in studies])
        random_mse, disagreement = studies[0]["intervals"]["random"]
        mse, error = mean_and_error((readings[:, 0] - readings[:, 3]) ** 2)
        print(f"\nThe models disagree on {disagreement:.1%} and differ by {readings[0, 3]:.4f}.")
        print(f"Saving {random_mse / mse:.1f} ± {random_mse * error / mse**2:.1f}")


def gates(done, batch):
    rows = []
    for name, studies in done.items():
        for metric in studies[0].get("gates", ()):
            _, low, high, truth, _ = np.array([s["gates"][metric] for s in studies]).T
            row = [name, metric, f"{truth[0, 0]:.3f}", len(studies)]
            row += [percent((low >= truth).any(0)), percent((high < truth).any(0))]
            for decided in (low >= truth - 0.05, high < truth + 0.05):
                labels = np.where(decided.any(0), batch * (1 + decided.argmax(0)), np.inf)
                row.append(f"{np.quantile(labels, 0.5, method='higher'):.0f}")
            if truth[0, 0] + 0.05 > 1:
                row[-1] = ""
            _, low, high, truth, _ = np.array([s["plain"] for s in studies]).T
            plain = f"{(low >= truth).any(0).mean():.0%}, {(high < truth).any(0).mean():.0%}"
            rows.append([*row, plain if metric == "accuracy" else ""])
    header = ["Case", "Metric", "Truth", "Studies", "Pass %", "Fail %"]
    table([*header, "Labels to pass", "Labels to fail", "Ordinary interval"], rows)


def forecasts(done):
    rows = []
    for name, studies in done.items():
        if "forecasts" in studies[0]:
            forecast, needed = (np.array([s[k] for s in studies]) for k in ("forecasts", "needed"))
            for i, margin in enumerate(studies[0]["margins"]):
                ratio = forecast[:, i] / needed[:, i]
                row = [name.removeprefix("forecast_"), margin, len(studies)]
                row += [f"{np.median(needed[:, i]):,.0f}", f"{np.median(abs(ratio - 1)):.0%}"]
                rows.append([*row, f"{ratio.min():.2f} to {ratio.max():.2f}"])
    table(["Pool", "Margin", "Studies", "Needed", "Median error", "Forecast / needed"], rows)
