"""What a column's title says that it holds, in the spellings of common tools and of papers' supplements."""

import re
from enum import Enum

from knowstfm.data.names import words_of

_LONGEST_TITLE = 80  # characters; a longer cell is a caption


class Kind(Enum):
    """Each is a pattern over a title's words. The first that fits counts."""

    LOCATION = r"^(chr(om(osome)?)?|(gene )?(start|end|length)|position|strand)( (name|position|bp))?$"
    IGNORED = r"\b(lower|upper|95 ?[lhu]|ci [lr]|pct)\b|^(95 )?ci$|^(rank|no|number|index|df|n)$"
    ERROR = r"\b(lfc ?se|se|std ?err(or)?|standard error)\b"
    LOG_P = r"log ?(10)? ?(p|fdr|q|adj\w*|padj)( ?val\w*)?\b"
    ADJUSTED_P = r"\b(fdr|p ?(vals? )?adj\w*|(adj|corr)\w* p\w*|adjp\w*|q( ?val\w*)?|bonferroni|false discovery)\b"
    P = r"\b(p ?val\w*|p|pr [tzf])\b"
    HAZARD = r"\b(hr|hazard ratios?|exp coef)\b"
    LOG_FOLD = r"log ?(2|10)? ?(fold|fc|ratio)|\bl2?fc\b|\b(fc|fold ?change|ratio) log ?2?\b|^log ?2 .* vs "
    FOLD = r"\b(fold|fc|ratio|foldchanges?)\b"
    TEST = r"^(f|lr|chi ?sq\w*)( ?(stat\w*|value))?$"
    STATISTIC = r"^([tz]|scores)$|\b[tz] ?(stat\w*|value|score)\b|\bstat(istics?)?\b|^moderated t|^[tz] .* vs "
    EFFECT = r"^(effect( size)?|coef\w*|beta|estimate|cohen s d|hedges g|smd|(avg )?diff\w*|cor(relation)?|rho)$"
    MEAN_COUNT = r"^base ?mean$"
    MEAN_LOG = r"^(log ?cpm|ave ?expr)$"
    SYMBOL = (
        r"^((gene|hgnc|official|approved|official gene|mgi) ?)?symbols?$|^(external )?gene ?names?$"
        r"|^(genes?|names?|features?|markers?|gene ?list)$"
    )
    GENE_ID = r"^(ncbi )?gene ?ids?$|^(entrez|ensembl|ensg\b|hgnc id)\D*$"
    OTHER_ID = r"^(id( ref)?|(probe|affy)\D*|row ?names?|unnamed \d+)$"
    GROUP = r"^(cluster|ident|group|class|cell ?type|subtype|condition)$"
    HIGHER_IN = r"^(higher|up|upregulated|up regulated|enriched|overexpressed) in$"
    COMPARISON = r"^(comparison|contrast)$"
    DIRECTION = r"^(direction|regulation|change|sign|up down|trend)$"


GENE_KINDS = (Kind.SYMBOL, Kind.GENE_ID, Kind.OTHER_ID)


def kind_of(title: str) -> Kind | None:
    """
    >>> kind_of("log2FoldChange").name, kind_of("adj.P.Val").name, kind_of("Gene.symbol").name, kind_of("tumour")
    ('LOG_FOLD', 'ADJUSTED_P', 'SYMBOL', None)
    """
    if len(title) > _LONGEST_TITLE:
        return None
    words = " ".join(words_of(title.replace("₂", "2").replace("₁₀", "10").replace("/", " vs " * ("(" in title) or " ")))
    return next((kind for kind in Kind if re.search(kind.value, words)), None)


def option(name: str) -> str:
    """For messages: an option as the command line and Python spell it."""
    return f"--evidence-{name.replace('_', '-')} ({name}= of load_evidence)"
