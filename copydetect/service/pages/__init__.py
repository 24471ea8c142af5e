"""The review pages. They are plain forms and links; the scripts in static/ add the keys, dropping and the viewer."""

from copydetect.service.pages import case, check, ignored, linked, login, overview, pair, queue, rules

ROUTERS = tuple(
    router for page in (login, queue, case, pair, linked, check, ignored, rules, overview) for router in page.ROUTERS
)
