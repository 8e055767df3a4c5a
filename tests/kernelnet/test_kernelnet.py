from dataclasses import replace

import numpy as np
import pytest
import torch
from knowstfm import build_backbone
from knowstfm.estimator.inputs import DEFAULT_WEIGHTS
from knowstfm.models.checkpoint import load_backbone
from knowstfm.models.kernelnet import kernel
from knowstfm.models.task import Task
from knowstfm.priors.default import sample
from knowstfm.targets.classes import ClassTarget
from knowstfm.targets.continuous import ContinuousTarget
from torch.testing import assert_close


@pytest.fixture(scope="module")
def network():
    return load_backbone(DEFAULT_WEIGHTS).double()


def random_task(seed, rows=30, columns=90, classes=3):
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(rows + 5) % classes
    values = torch.randn(1, rows + 5, columns, generator=generator, dtype=torch.float64)
    values[..., :5] += labels[:, None]
    values[torch.rand(values.shape, generator=generator) < 0.05] = torch.nan
    links = (torch.rand(1, columns, columns, generator=generator) < 0.05).triu(1)
    return Task(
        values[:, :rows], labels[None, :rows], values[:, rows:], ClassTarget(classes), (links | links.mT).double()
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_columns_and_classes_is_nothing(network, seed):
    task, rng = random_task(seed), np.random.default_rng(seed)
    rows, columns, classes = (torch.tensor(rng.permutation(count)) for count in (30, 90, 3))
    support, graph = task.support[:, rows][..., columns], task.graph[:, columns][..., columns]
    shuffled = Task(support, classes[task.labels[:, rows]], task.query[..., columns], task.target, graph)
    assert_close(network(shuffled)[..., classes], network(task))


def test_a_graph_may_be_sparse_and_an_empty_one_is_none(network):
    task = random_task(0)
    assert_close(network(replace(task, graph=task.graph.to_sparse())), network(task))
    assert_close(network(replace(task, graph=0 * task.graph)), network(replace(task, graph=None)), atol=1e-5, rtol=0)
    assert not torch.allclose(network(replace(task, graph=None)), network(task))


def test_tables_in_a_batch_do_not_meet(network):
    tasks = [random_task(seed) for seed in range(2)]
    joined = {
        name: torch.cat([getattr(task, name) for task in tasks]) for name in ("support", "labels", "query", "graph")
    }
    assert_close(network(Task(target=ClassTarget(3), **joined)), torch.cat([network(task) for task in tasks]))


def test_the_solve_agrees_with_a_plain_one_and_with_leaving_rows_out(network):
    fit = network.study(random_task(0)).fits[0]
    weights = fit.kernel.weights.detach().requires_grad_()
    design, noise = replace(fit.kernel, weights=weights), torch.full((1, 30, 1), 0.3, dtype=torch.float64)
    targets = torch.randn(1, 30, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    unscored, given = replace(fit.support, features=fit.support.features[..., :-3]), fit.support.features[..., -3:]
    solved = kernel.solve(design, unscored, given, targets, noise, final=True)

    matrix = design(fit.support, fit.support)[0][0]
    system = matrix + 0.3 * torch.eye(30)
    plain = torch.linalg.solve(system, targets[0])
    assert_close(solved.coefficients[0], plain, atol=1e-6, rtol=0)
    assert_close(
        *(torch.autograd.grad(each.square().sum(), weights) for each in (solved.coefficients, plain)),
        atol=1e-4,
        rtol=1e-5,
    )
    without_first = matrix[0, 1:] @ torch.linalg.solve(system[1:, 1:], targets[0, 1:])
    assert_close(solved.left_out[0, 0], without_first, atol=1e-6, rtol=0)


def test_no_parameter_is_dead(network):
    network.zero_grad()
    task, first = random_task(0), (torch.arange(90) < 3)[None]
    evidence = torch.randn(1, 5, 90, generator=torch.Generator().manual_seed(0)).double().abs()
    everything = {"evidence": evidence, "covariates": first, "other_platform": True}
    endpoint = replace(task, target=ContinuousTarget(), labels=task.support[..., 5].nan_to_num(0))
    for each in (task, replace(task, **everything), endpoint):
        network(each)[..., :2].square().sum().backward()
    assert [name for name, each in network.named_parameters() if each.grad is None or not each.grad.any()] == []


@pytest.mark.parametrize("family", ["records", "pathways", "markers", "measured records", "next cohort"])
def test_pretraining_beats_the_untrained_network_on_new_tasks(family):
    torch.manual_seed(0)
    episodes = [sample(np.random.default_rng([1, index]), 2, family) for index in range(12)]

    def loss(model):
        return sum(each.loss(model.predict(each.task)).mean() for each in episodes)

    assert loss(load_backbone(DEFAULT_WEIGHTS)) < loss(build_backbone("kernelnet"))


def test_a_true_graph_helps_and_a_shuffled_one_does_no_harm(network):
    """Simulated: 40 pathways of 6 genes, 4 of which move a little with the class."""
    generator, accuracies = torch.Generator().manual_seed(0), []
    pathway, labels = torch.arange(240) // 6, torch.arange(130) % 2
    true = ((pathway[:, None] == pathway).double() - torch.eye(240))[None]
    for _ in range(12):
        values = torch.randn(1, 130, 240, generator=generator).double() + 0.55 * labels[:, None] * (pathway < 4)
        order = torch.randperm(240, generator=generator)
        task = Task(values[:, :30], labels[None, :30], values[:, 30:], ClassTarget(2))
        guesses = [
            network.predict(replace(task, graph=each)).argmax(2) for each in (true, true[:, order][..., order], None)
        ]
        accuracies.append([(guess == labels[30:]).double().mean() for guess in guesses])
    with_true, with_shuffled, without = np.mean(accuracies, axis=0)
    assert with_true > with_shuffled + 0.05
    assert with_shuffled > without - 0.02
