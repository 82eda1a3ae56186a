from stepfinder.data.corpora import load_corpus


def test_agentrx_labels_load_whole(real_data):
    logs = load_corpus("tau")
    annotations = [one for log in logs for one in log.annotations]
    assert (len(annotations), sum(one.root for one in annotations)) == (39, 29)
    assert all(one.type and one.reason for one in annotations)
    assert all(log.annotations[0].as_label() == log.label for log in logs)
