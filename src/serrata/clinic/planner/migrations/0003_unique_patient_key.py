"""Apart from 0002, as PostgreSQL cannot alter a table in the transaction that updated its rows."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("planner", "0002_retractions_and_search"),)

    operations = (
        migrations.AddConstraint(
            "patient",
            models.UniqueConstraint(
                fields=("key",), condition=models.Q(is_duplicate=False), name="unique_patient_key"
            ),
        ),
    )
