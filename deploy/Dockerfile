# From the repository's root: docker build --file deploy/Dockerfile --tag oletalk .
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/oletalk \
    && /opt/oletalk/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.12-slim
RUN useradd --system --uid 10001 oletalk && install --directory --owner oletalk --mode 700 /data /data/cache
COPY --from=build /opt/oletalk /opt/oletalk
ENV PATH=/opt/oletalk/bin:$PATH OLETALK_HOME=/data XDG_CACHE_HOME=/data/cache
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/healthz')"]
ENTRYPOINT ["oletalk"]
CMD ["serve", "--host", "0.0.0.0"]
