# Synthetic priors, stored as HDF5.

GENERATORS = {"tabicl": "mixed_scm", "graph": "causal", "default": "default"}


def other_generators(prior):
    """The modules that a prior's tables owe nothing to."""
    own = config["priors"][prior]["generator"]
    return tuple(f"knowstfm.priors.{module}" for generator, module in GENERATORS.items() if generator != own)


rule prior_dump:
    output:
        dump=f"{OUT}/priors/{{prior}}.h5",
    log:
        f"{LOGS}/prior_dump/{{prior}}.log",
    conda:
        "../envs/torch.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(60),
    params:
        prior=lambda wildcards: config["priors"][wildcards.prior],
        code=lambda wildcards: code("priors/prior_dump.py", other_generators(wildcards.prior)),
    script:
        "../workflow_scripts/priors/prior_dump.py"


rule describe_prior:
    input:
        dump=rules.prior_dump.output.dump,
    output:
        facts=f"{OUT}/facts/priors/{{prior}}.json",
    log:
        f"{LOGS}/describe_prior/{{prior}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=500,
        runtime=5,
    params:
        generator=lambda wildcards: config["priors"][wildcards.prior]["generator"],
        code=code("priors/describe_prior.py"),
    script:
        "../workflow_scripts/priors/describe_prior.py"
