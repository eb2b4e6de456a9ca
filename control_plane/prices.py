"""What model calls cost: the user's prices, else the list that ships with genai-prices. Nothing is fetched."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from assay_core.models.endpoint import LOCAL
from assay_core.submission import Usage
from control_plane.settings import Price

_PROVIDER_IDS = {"openai": "openai", "anthropic": "anthropic", "gemini": "google"}


class Prices:
    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = own

    def knows(self, model: str, base_url: str | None = None) -> bool:
        return model in self._own or _is_free(model) or _listed(model, base_url) is not None

    def cost(self, model: str, usage: Usage, base_url: str | None = None) -> float | None:
        """In US dollars, of one call. None if the price or the token count is unknown."""
        if _is_free(model) and model not in self._own:
            return 0
        if not usage.prompt_tokens and not usage.completion_tokens:
            return None
        read = min(usage.cache_read_tokens, usage.prompt_tokens)
        written = min(usage.cache_write_tokens, usage.prompt_tokens - read)
        if price := self._own.get(model):
            parts = [
                (usage.prompt_tokens - read - written, price.input),
                (read, price.input if price.cache_read is None else price.cache_read),
                (written, price.input if price.cache_write is None else price.cache_write),
                (usage.completion_tokens, price.output),
            ]
            return sum(tokens * rate for tokens, rate in parts) / 1e6
        if not (listed := _listed(model, base_url)):
            return None
        import genai_prices

        counts = genai_prices.Usage(
            input_tokens=usage.prompt_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
            output_tokens=usage.completion_tokens,
        )
        return float(listed.model.calc_price(counts, listed.provider).total_price)


def _is_free(model: str) -> bool:
    return model.startswith(f"{LOCAL}/")


@lru_cache(maxsize=256)
def _listed(model: str, base_url: str | None) -> Any:
    """By the endpoint, where the list knows it. Any other is taken to be a proxy for the model's maker."""
    import genai_prices

    provider, _, name = model.partition("/")
    places: list[dict[str, Any]] = [{"provider_api_url": base_url}] if base_url else []
    # A remote agent reports its model by its bare name.
    for place in [*places, {"provider_id": _PROVIDER_IDS.get(provider, provider)} if name else {}]:
        try:
            found = genai_prices.calc_price(genai_prices.Usage(input_tokens=1000), name or model, **place)
        except LookupError:
            continue
        # The list has no rates for some models, which is not to say that they are free.
        return found if found.total_price else None
    return None
