# A sandbox for the usual jobs: Python, spreadsheets, charts with Chinese text, PDF and Word.
# Build it on the engine's host, in this folder: docker build -t chatluna-sandbox .
ARG BASE=debian:trixie-slim
FROM $BASE

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates curl file git jq procps unzip xz-utils zip \
    python-is-python3 python3-pip python3-requests python3-venv \
    python3-openpyxl python3-pandas python3-xlrd python3-xlsxwriter \
    fonts-wqy-microhei python3-matplotlib python3-pil \
    libreoffice-calc-nogui libreoffice-writer-nogui pandoc python3-docx \
    poppler-data poppler-utils python3-pypdf python3-reportlab \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*

# pip may install into the system's Python, or for a user who is not root into their home.
RUN rm -f /usr/lib/python3*/EXTERNALLY-MANAGED
ENV PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1

# Scripts often name a font of Windows or macOS, and matplotlib would then draw boxes for Chinese characters.
COPY cjk_fallback.py /usr/lib/python3/dist-packages/
RUN echo 'import cjk_fallback' > /usr/lib/python3/dist-packages/cjk_fallback.pth
ENV LANG=C.UTF-8 MPLBACKEND=Agg

# LibreOffice would look for its home in /etc/passwd, which may not have the user.
COPY libreoffice.xcd /usr/lib/libreoffice/share/registry/sandbox.xcd
RUN sed -i --follow-symlinks 's|^UserInstallation=.*|UserInstallation=file://${HOME}/.config/libreoffice|' \
    /usr/lib/libreoffice/program/bootstraprc
