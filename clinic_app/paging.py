"""How long lists are cut into pages."""

from rest_framework.pagination import PageNumberPagination

ROWS_PER_PAGE = 50


class Paging(PageNumberPagination):
    page_size = ROWS_PER_PAGE
    page_size_query_param = "page_size"
    max_page_size = 1000
