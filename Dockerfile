FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/paydesk \
    && /opt/paydesk/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/paydesk /opt/paydesk
RUN useradd --uid 10001 paydesk && install -d -o paydesk /config
# USER and HOME let it run under any other user id too, such as that of the key files' owner.
ENV PATH=/opt/paydesk/bin:$PATH PYTHONUNBUFFERED=1 USER=paydesk HOME=/tmp
USER 10001
WORKDIR /config
ENTRYPOINT ["paydesk"]
CMD ["--help"]
