"""Declare the audit actions as choices. No stored value changes."""

from django.db import migrations, models

from serrata.clinic.models.actions import list_audit_actions


class Migration(migrations.Migration):
    dependencies = (("clinic", "0003_fill_search_text_and_handovers"),)
    operations = (
        migrations.AlterField(
            "auditentry", "action", models.CharField(choices=list_audit_actions, max_length=100)
        ),
    )
