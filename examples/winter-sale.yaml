# With `fanfare dev` running: fanfare apply examples/winter-sale.yaml
providers:
  - name: mailpit
    channel: email
    type: smtp
    url: ${MAILPIT_SMTP_URL}
    from: Example Shop <news@example.com>
    concurrency: 4

audiences:
  - name: members
    file: members.csv

templates:
  - name: sale-email
    channel: email
    subject: "{{ name }}, the sale starts today"
    html: |
      <h1>Hello {{ name }}</h1>
      <p>Everything is {{ discount | default: "10%" }} off this week. <a href="https://example.com/sale">See the sale</a></p>
      <p><a href="{{ unsubscribe_url }}">Unsubscribe</a></p>

rules:
  - name: winter-sale
    audience: members
    schedule: now
    send:
      - { channel: email, template: sale-email, provider: mailpit }
