"""How long lists are cut into pages."""

from typing import Any

from django.core.paginator import Paginator
from rest_framework.pagination import PageNumberPagination

ROWS_PER_PAGE = 50


class CountedPages(Paginator):
    """For a list whose length is known by a quicker way than counting its query's rows."""

    def __init__(self, items: Any, per_page: int, *, count: int) -> None:
        super().__init__(items, per_page)
        vars(self)["count"] = count


class Paging(PageNumberPagination):
    page_size = ROWS_PER_PAGE
    page_size_query_param = "page_size"
    max_page_size = 1000
