"""The review pages. They are plain forms and links; static/review.js adds the keys, dropping and the viewer."""

from copydetect.service.pages import check, linked, login, pair, queue

ROUTERS = (*login.ROUTERS, *queue.ROUTERS, *pair.ROUTERS, *linked.ROUTERS, *check.ROUTERS)
