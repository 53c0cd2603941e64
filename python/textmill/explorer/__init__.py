"""A web page that shows what models have learned."""

from textmill.explorer.page import PAGE_NAME as PAGE_NAME, explore as explore
