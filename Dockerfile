# docker build -t targ-jax .
# docker run -e TARG_API_KEY -p 8000:8000 -v "$PWD/help:/knowledge:ro" targ-jax
FROM python:3.11-slim

WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY configs configs
COPY targ_jax targ_jax
RUN pip install --no-cache-dir --no-deps . && useradd --create-home targ

USER targ
# The encoder goes into the image, so that a replica starts with no network.
RUN python -c "from targ_jax import settings; from targ_jax.encoding import hub; hub.resolve(settings.DEFAULT_ENCODER)"

EXPOSE 8000
HEALTHCHECK --start-period=10m \
  CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["targ-jax", "serve", "--host=0.0.0.0"]
CMD ["--knowledge=/knowledge"]
